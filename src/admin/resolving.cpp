#include "admin/resolving.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "formats/json_writer.hpp"
#include "recovery/finding.hpp"
#include "recovery/gather.hpp"

namespace onceguard::admin {
namespace {

// Large enough that writes share commits, and small enough that requests do not queue behind them.
constexpr std::size_t resolutions_at_once = 100;

class BulkResolver : public std::enable_shared_from_this<BulkResolver> {
 public:
  BulkResolver(Actor actor, std::vector<core::Intervention> findings,
               std::function<void(std::vector<Resolution>)> callback)
      : actor_(std::move(actor)), findings_(std::move(findings)), callback_(std::move(callback)) {}

  void resolve_batch() {
    const std::size_t first = resolutions_.size();
    if (first == findings_.size()) return callback_(std::move(resolutions_));
    const auto resolve = [this, first](std::size_t index, recovery::ChangeCallback callback) {
      recovery::resolve_record(actor_, findings_[first + index], std::move(callback));
    };
    recovery::gather<recovery::ChangeResult>(
        std::min(resolutions_at_once, findings_.size() - first), resolve,
        std::bind_front(&BulkResolver::on_batch, shared_from_this()));
  }

 private:
  void on_batch(std::vector<recovery::ChangeResult> results) {
    for (recovery::ChangeResult& result : results)
      resolutions_.push_back({findings_[resolutions_.size()].id, std::move(result)});
    resolve_batch();
  }

  Actor actor_;
  std::vector<core::Intervention> findings_;
  std::function<void(std::vector<Resolution>)> callback_;
  std::vector<Resolution> resolutions_;
};

}  // namespace

void check_fits_record(const policy::Rules& rules, const std::string& id,
                       const api::JsonBody& body) {
  const auto made_it = [&](const policy::Route& route) {
    return id.starts_with(route.key_space.id_prefix());
  };
  const auto replays_it = [&](const policy::Route& route) {
    return made_it(route) && route.replays();
  };
  const auto has = [&](std::string_view field) {
    return body.json(field).value_or("null") != "null";
  };
  if (std::ranges::none_of(rules.routes, made_it)) return;
  if (has("result")) throw api::BadField("result", "a route's record takes an `answer`");
  if (has("answer") && std::ranges::none_of(rules.routes, replays_it)) {
    throw api::BadField("answer",
                        "no retry would get it, because this route does not have `on_duplicate: "
                        "replay`; leave it out");
  }
}

core::Intervention read_decision(const policy::Rules& rules, std::string_view json) {
  const api::JsonBody body{
      json,
      {"id", "effect", "answer", "result", "result_hex", "keep_for", "revision", "attempt_id"},
      "decision"};
  std::string id = to_lower(trim(body.required_text("id")));
  if (!core::is_record_id(id))
    throw api::BadField("id", "must be a record id, such as orders:<32 hex digits>");
  check_fits_record(rules, id, body);
  return recovery::read_finding(std::move(id), body);
}

std::string_view Resolution::status() const {
  if (!result.failure) return "resolved";
  return result.failure->kind == Failure::Kind::store_unavailable ? "failed" : "unchanged";
}

void resolve_all(const Actor& actor, std::vector<core::Intervention> findings,
                 std::function<void(std::vector<Resolution>)> callback) {
  std::make_shared<BulkResolver>(actor, std::move(findings), std::move(callback))->resolve_batch();
}

std::string to_json(const Resolution& resolution) {
  formats::JsonObject object;
  object.text("id", resolution.id).text("status", resolution.status());
  if (resolution.status() != "failed") object.text("was", name_of(resolution.result.was));
  if (const auto& failure = resolution.result.failure)
    object.text("code", code_of(*failure)).text("detail", failure->detail);
  return object.str();
}

std::string to_json(const std::vector<Resolution>& resolutions) {
  std::vector<std::string> elements;
  elements.reserve(resolutions.size());
  for (const Resolution& resolution : resolutions) elements.push_back(to_json(resolution));
  return formats::JsonObject{}.json("results", formats::json_array(elements)).str();
}

}  // namespace onceguard::admin
