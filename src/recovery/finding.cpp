#include "recovery/finding.hpp"

#include <utility>
#include <vector>

#include "base/text.hpp"
#include "guard/stored_answer.hpp"
#include "recovery/rpc_answers.hpp"

namespace onceguard::recovery {
namespace {

using api::BadField;
using api::JsonBody;
using HeaderList = std::vector<std::pair<std::string, std::string>>;

std::optional<std::string_view> given(const JsonBody& body, std::string_view field) {
  const auto value = body.json(field);
  return value == "null" ? std::nullopt : value;
}

std::string bytes_in(const JsonBody& body, std::string_view field) {
  auto bytes = from_hex(body.text(field).value_or(""));
  if (!bytes) throw BadField(field, "must be hex digits");
  return std::move(*bytes);
}

// Accepts an object whose members are values or lists of values, or the list of pairs that the
// admin API prints.
HeaderList read_fields(const JsonBody& answer, std::string_view field) {
  constexpr std::size_t most_headers = 1000;
  HeaderList headers;
  const std::string_view text = given(answer, field).value_or("{}");
  const std::string name = concat({"answer.", field});
  if (text.starts_with('[')) {
    for (const std::string_view element : answer.elements(field, most_headers)) {
      const std::string wrapped = concat({R"({"headers":)", element, "}"});
      const std::vector<std::string> pair = JsonBody{wrapped}.texts("headers");
      if (pair.size() != 2)
        throw BadField(name, "must be an object, or pairs of a name and a value");
      headers.emplace_back(pair[0], pair[1]);
    }
    return headers;
  }
  const JsonBody object{text, name};
  for (const auto& member : object.members()) {
    for (std::string& value : object.texts(member.first))
      headers.emplace_back(member.first, std::move(value));
  }
  return headers;
}

void add_fields(HeaderList& fields, const JsonBody& answer, std::string_view field) {
  for (auto& one : read_fields(answer, field)) {
    if (!http::can_be_sent({one.first, one.second})) {
      throw BadField(concat({"answer.", field}),
                     "has a name that is no token, or a value with a line break");
    }
    fields.push_back(std::move(one));
  }
}

http::Answer read_http_answer(const JsonBody& answer) {
  const int status = parse_integer<int>(answer.json("status").value_or("")).value_or(0);
  if (status < 200 || status > 599)
    throw BadField("answer.status", "must be a number from 200 to 599");
  if (given(answer, "body") && given(answer, "body_hex"))
    throw BadField("answer.body_hex", "cannot go with `body`");
  if (!given(answer, "body").value_or("\"").starts_with('"')) {
    throw BadField("answer.body", "must be a string: the very text that the client is to get");
  }
  return {status, {}, answer.text("body").value_or(bytes_in(answer, "body_hex"))};
}

std::string read_answer(std::string_view text) {
  const JsonBody members{
      text, {"status", "headers", "body", "body_hex", "trailers", "grpc", "tool_result"}, "answer"};
  const auto grpc = given(members, "grpc");
  const auto tool_result = given(members, "tool_result");
  const bool is_http =
      given(members, "status") || given(members, "body") || given(members, "body_hex");
  if ((grpc && tool_result) || (is_http && (grpc || tool_result)))
    throw BadField("answer", "takes only one of `grpc`, `tool_result`, and `status` with a body");
  http::Answer answer = grpc          ? read_grpc_answer(*grpc)
                        : tool_result ? read_tool_result(*tool_result)
                                      : read_http_answer(members);
  add_fields(answer.headers, members, "headers");
  add_fields(answer.trailers, members, "trailers");

  const std::vector<http::Header> headers = guard::views_of(answer.headers);
  const std::vector<http::Header> trailers = guard::views_of(answer.trailers);
  std::string stored;
  guard::append_stored_answer(stored, {answer.status, headers, answer.body, trailers},
                              formats::applied_codings(headers));
  return stored;
}

}  // namespace

core::Intervention read_done(std::string id, const JsonBody& body) {
  core::Intervention done{.kind = core::Intervention::Kind::mark_done, .id = std::move(id)};
  const auto keep = [&](std::string_view field, std::string result) {
    if (done.result) throw BadField(field, "give only one of answer, result and result_hex");
    done.result = std::move(result);
  };
  if (const auto answer = given(body, "answer")) keep("answer", read_answer(*answer));
  if (const auto result = given(body, "result")) keep("result", std::string{*result});
  if (given(body, "result_hex")) keep("result_hex", bytes_in(body, "result_hex"));
  done.keep_for = body.duration("keep_for");
  if (const auto cause = core::check_bounds(done.keep_for.value_or(core::shortest_term)))
    throw BadField("keep_for", *cause);
  return done;
}

core::Intervention read_finding(std::string id, const JsonBody& body) {
  const std::string effect = to_lower(body.required_text("effect"));
  if (effect != "done" && effect != "none") throw BadField("effect", "must be done or none");
  core::Intervention finding = read_done(std::move(id), body);
  if (effect == "none") {
    if (finding.result) throw BadField("effect", "is none, so there can be no answer or result");
    finding.kind = core::Intervention::Kind::mark_no_effect;
  }
  finding.revision = body.text("revision").value_or("");
  finding.attempt_id = to_lower(body.text("attempt_id").value_or(""));
  return finding;
}

}  // namespace onceguard::recovery
