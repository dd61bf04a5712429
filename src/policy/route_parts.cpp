#include "policy/route_parts.hpp"

#include "base/text.hpp"
#include "formats/json.hpp"
#include "formats/text_file.hpp"

namespace onceguard::policy {
namespace {

// Why the source cannot be used in that setting. Empty if it can.
std::string_view objection_to(const formats::Source& source, std::string_view setting) {
  const formats::Source::Kind kind = source.kind;
  const bool is_of_answer =
      kind == formats::Source::Kind::body || kind == formats::Source::Kind::status;
  if (setting == "success.source" || setting == "failure.source") {
    return is_of_answer || kind == formats::Source::Kind::json ||
                   kind == formats::Source::Kind::xml || kind == formats::Source::Kind::header ||
                   kind == formats::Source::Kind::proto
               ? ""
               : "an answer has only json:, xml:, proto:, header:, body and status sources";
  }
  if (is_of_answer) return "body and status are sources of an answer, for `success` and `failure`";
  if (kind == formats::Source::Kind::content && setting != "key")
    return "content can only be part of a `key`";
  if (kind == formats::Source::Kind::automatic && setting != "caller" && setting != "rate_limit.by")
    return "auto can only be part of a `caller`";
  if (setting == "when.source" && source.is_verified())
    return "a route is chosen before its caller is verified";
  if (setting == "ignore" &&
      (kind == formats::Source::Kind::xml || kind == formats::Source::Kind::graphql))
    return "XML and GraphQL are compared as text; use a `key` in place of the content";
  if (setting == "ignore" && kind == formats::Source::Kind::mcp)
    return "an argument of a tool is left out as json:/params/arguments/NAME";
  return {};
}

// A value that no answer can have would free the key after every success. So `True` and `200.0`
// also stand for what an answer's `true` and `200` read as.
Words spellings_of(const Blame& blame, std::string_view setting, const Words& equals) {
  Words values = equals;
  for (const std::string& word : equals) {
    const std::string array = concat({"[", to_lower(word), "]"});
    if (formats::find_in_json(array, formats::parse_source("json:/1"), 1).state ==
        formats::Lookup::State::present) {
      blame.fail(setting, concat({"write several values as [", word, "]"}));
    }
    formats::Lookup found = formats::find_in_json(array, formats::parse_source("json:/0"), 1);
    if (found.state == formats::Lookup::State::present && found.text != word) {
      values.push_back(std::move(found.text));
    }
  }
  return values;
}

// Why such a source can never have this value. Empty if it can.
std::string_view objection_to_value(formats::Source::Kind kind, std::string_view value) {
  if (kind == formats::Source::Kind::status &&
      (value.size() != 3 || !parse_integer<unsigned>(value)))
    return "must be statuses like 200; for a class, write `starts_with: 3`";
  if (kind == formats::Source::Kind::graphql && value != "query" && value != "mutation" &&
      value != "subscription")
    return "must be query, mutation or subscription";
  return {};
}

}  // namespace

void Blame::fail(std::string_view setting, std::string cause) const {
  throw RulesError{{route, concat({prefix, setting}), std::move(cause), service}};
}

void Blame::check_duration(std::string_view setting, Duration value, Duration least) const {
  if (auto cause = core::check_bounds(value, least)) fail(setting, std::move(*cause));
}

formats::Source build_source(const Blame& blame, std::string_view setting, std::string_view text) {
  formats::Source source = blame.on(setting, [text] { return formats::parse_source(text); });
  const std::string_view objection = objection_to(source, setting);
  if (!objection.empty()) blame.fail(setting, std::string{objection});
  return source;
}

Condition build_condition(const Blame& blame, std::string_view setting, const ConditionSpec& spec) {
  const std::string equals = concat({setting, ".equals"});
  Condition condition{build_source(blame, concat({setting, ".source"}), spec.source),
                      spellings_of(blame, equals, spec.equals), spec.starts_with};
  const formats::Source::Kind kind = condition.source.kind;
  if ((setting == "success" || kind == formats::Source::Kind::status) && spec.equals.empty() &&
      spec.starts_with.empty()) {
    blame.fail(equals, "must be given, or else starts_with");
  }
  if (std::ranges::count(spec.starts_with, "") > 0)
    blame.fail(concat({setting, ".starts_with"}), "must not be empty, since every text starts so");
  for (const std::string& value : spec.equals) {
    const std::string_view objection = objection_to_value(kind, value);
    if (!objection.empty()) blame.fail(equals, std::string{objection});
  }
  return condition;
}

Envelope build_envelope(const Blame& blame, const EnvelopeSpec& spec) {
  const int status = spec.status.value_or(200);
  if (status < 200 || status > 599 || status == 204 || status == 205 || status == 304)
    blame.fail("profile.status", "must be a status from 200 to 599 that has a body");
  const auto is_unprintable = [](char c) { return c < ' ' || c > '~'; };
  if (spec.content_type.find('/') == std::string::npos ||
      std::ranges::any_of(spec.content_type, is_unprintable)) {
    blame.fail("profile.content_type", "must be a media type like application/json");
  }
  if (!formats::is_utf8(spec.body)) blame.fail("profile.body", "is not UTF-8");
  return {spec.status, blame.on("profile.body", [&] {
            return Template{spec.body, spec.content_type};
          })};
}

}  // namespace onceguard::policy
