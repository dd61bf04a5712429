#include <utility>

#include "base/text.hpp"
#include "claims_service/handlers.hpp"
#include "recovery/gather.hpp"

namespace onceguard::claims_service {
namespace {

using core::Written;

constexpr std::size_t largest_batch = 1000;

void renew_one(const Context& context, const std::string& id, std::string_view owner,
               core::WrittenCallback callback) {
  const core::Claim claim = claim_of(*context.rules, id, owner);
  claim ? context.claims.renew(claim, std::move(callback)) : callback(Written::not_owner);
}

core::WrittenCallback answering(const Context& context, const api::Call& call) {
  return [context, id = call.id, respond = call.respond](Written written) {
    respond(answer_for(*context.rules, id, written));
  };
}

// Only `complete` keeps the result, but a client may send all operations the same body.
api::JsonBody owner_body(const api::Call& call) {
  return api::JsonBody{call.request.body, {"owner", "result"}};
}

core::Ending ending_named(std::string_view name) {
  if (name == "complete") return core::Ending::done;
  if (name == "release") return core::Ending::no_effect;
  if (name == "abandon") return core::Ending::unknown;
  if (name == "not-started") return core::Ending::not_started;
  throw api::BadField("ending", "is not an ending");
}

// Throws api::BadField before it changes anything.
void end_one(const Context& context, std::string_view entry, core::WrittenCallback callback) {
  const std::string name = api::JsonBody{entry}.required_text("ending");
  if (name == "withdraw") {
    const api::JsonBody body{entry, {"ending", "claim"}};
    return withdraw(context, body.json("claim").value_or("null"), std::move(callback));
  }
  const core::Ending ending = ending_named(name);
  const api::JsonBody body{entry, {"ending", "id", "owner", "result"}};
  const auto result = body.json("result");
  if (result && result->size() > largest_result) throw api::BadField("result", "is too large");
  const std::string id = body.required_text("id");
  // Accept only record ids, so that a client cannot reach the store's other keys.
  if (!core::is_record_id(id)) throw api::BadField("id", "is not a record's id");
  const core::Claim claim = claim_of(*context.rules, id, body.required_text("owner"));
  if (!claim) return callback(Written::not_owner);
  context.claims.finish(claim, ending, result, std::move(callback));
}

std::string_view batch_status(Written written, std::string_view success) {
  if (written == Written::yes) return success;
  return written == Written::not_owner ? "not_owner" : "store_unavailable";
}

}  // namespace

void renew(const Context& context, const api::Call& call) {
  renew_one(context, call.id, owner_body(call).required_text("owner"), answering(context, call));
}

void renew_many(const Context& context, const api::Call& call) {
  std::vector<std::string> ids;
  std::vector<std::string> owners;
  for (const std::string_view element :
       api::JsonBody{call.request.body, {"claims"}, "body"}.elements("claims", largest_batch)) {
    const api::JsonBody one{element, {"id", "owner"}, "claims"};
    ids.push_back(one.required_text("id"));
    owners.push_back(one.required_text("owner"));
  }
  const auto start = [&](std::size_t index, core::WrittenCallback callback) {
    // Accept only record ids, so that a client cannot reach the store's other keys.
    if (!core::is_record_id(ids[index])) return callback(Written::not_owner);
    renew_one(context, ids[index], owners[index], std::move(callback));
  };
  recovery::gather<Written>(
      ids.size(), start, [ids, respond = call.respond](const std::vector<Written>& results) {
        std::vector<std::string> statuses;
        statuses.reserve(ids.size());
        for (std::size_t index = 0; index < ids.size(); ++index) {
          statuses.push_back(formats::JsonObject{}
                                 .text("id", ids[index])
                                 .text("status", batch_status(results[index], "renewed"))
                                 .str());
        }
        respond(api::json_answer(
            200, formats::JsonObject{}.json("claims", formats::json_array(statuses)).str()));
      });
}

void finish(const Context& context, const api::Call& call, core::Ending ending) {
  const api::JsonBody body = owner_body(call);
  const auto result = body.json("result");
  if (result && result->size() > largest_result) return call.respond(result_too_large());
  const core::Claim claim = claim_of(*context.rules, call.id, body.required_text("owner"));
  if (!claim) return answering(context, call)(Written::not_owner);
  context.claims.finish(claim, ending, result, answering(context, call));
}

void end_many(const Context& context, const api::Call& call) {
  const std::vector<std::string_view> entries =
      api::JsonBody{call.request.body, {"endings"}, "body"}.elements("endings", largest_batch);
  const auto start = [&](std::size_t index, const std::function<void(std::string)>& callback) {
    const auto answer = [callback](std::string_view status) {
      callback(formats::JsonObject{}.text("status", status).str());
    };
    try {
      end_one(context, entries[index],
              [answer](Written written) { answer(batch_status(written, "ended")); });
    } catch (const api::BadField&) {
      answer("invalid");
    }
  };
  recovery::gather<std::string>(
      entries.size(), start, [respond = call.respond](const std::vector<std::string>& statuses) {
        respond(api::json_answer(
            200, formats::JsonObject{}.json("endings", formats::json_array(statuses)).str()));
      });
}

}  // namespace onceguard::claims_service
