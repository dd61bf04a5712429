#include "policy/judging.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/coding.hpp"
#include "formats/headers.hpp"
#include "formats/json.hpp"
#include "formats/xml.hpp"
#include "policy/intermediaries.hpp"

namespace onceguard::policy {
namespace {

using core::Ending;
using formats::Lookup;

class Judge {
 public:
  Judge(const Route& route, const http::AnswerView& answer, bool whole, const ParseLimits& limits,
        std::string_view target)
      : route_(route), answer_(answer), whole_(whole), limits_(limits), target_(target) {}

  // The first rule that applies decides.
  Ending by_status_and_body() {
    const int status = is_wrapped_server_error() ? 500 : answer_.status;
    if (route_.hold_on.names(status)) return Ending::unknown;
    if (route_.release_on_is_given && route_.release_on.names(status)) return Ending::no_effect;

    const Author author =
        author_of(status, answer_.headers, status == 503 ? body().value_or("") : "");
    if (author == Author::proxy_that_sent_nothing) return Ending::no_effect;
    if (author == Author::proxy_that_guesses) return Ending::unknown;
    if (author == Author::unknown && !route_.is_in_process) return Ending::unknown;
    // The client is to send this very request again, so it has not been carried out.
    if (status == 308 || (status == 307 && redirects_to_same_path())) return Ending::no_effect;

    if (route_.hold_on.has_class_of(status)) return Ending::unknown;
    // A declined card is the payment's result, and a retry must not try the card again.
    if (status == 402 && route_.profile == Profile::stripe) return Ending::done;
    if (route_.release_on.names(status) || route_.release_on.has_class_of(status))
      return Ending::no_effect;
    if (route_.mode == Mode::webhook && route_.success) {
      const Ending ending = by_acknowledgement(*route_.success);
      if (ending != Ending::done) return ending;
    }
    if (status / 100 == 5 && !replays_server_errors()) return Ending::unknown;
    const auto is_met = [this](const Condition& one) { return one.is_met_by(find(one.source)); };
    const bool has_failed = (status / 100 == 2 && route_.success && misses(*route_.success)) ||
                            (status < 400 && std::ranges::any_of(route_.failure, is_met));
    return has_failed ? Ending::no_effect : Ending::done;
  }

 private:
  bool is_wrapped_server_error() {
    return route_.wraps_server_errors && route_.success && answer_.status == 200 &&
           find(route_.success->source).text == "500";
  }

  // A 5xx is not stored as the result of a business key, a token or an event. The key is held
  // instead, so that somebody looks into it.
  bool replays_server_errors() const {
    return route_.on_duplicate == OnDuplicate::replay && route_.mode != Mode::business &&
           route_.mode != Mode::token && route_.mode != Mode::webhook;
  }

  // A provider redelivers until it is acknowledged, so only an acknowledgement may be stored.
  Ending by_acknowledgement(const Condition& success) {
    using Kind = formats::Source::Kind;
    if (answer_.status / 100 != 2) return Ending::no_effect;
    const Lookup found = find(success.source);
    if (success.is_met_by(found)) return Ending::done;
    const bool is_in_body =
        success.source.kind != Kind::header && success.source.kind != Kind::status;
    const bool is_past_a_limit = (is_in_body && !body()) || found.state == Lookup::State::too_deep;
    return is_past_a_limit ? Ending::unknown : Ending::no_effect;
  }

  // The decoded body. Empty if it was left out or cannot be decoded.
  std::optional<std::string_view> body() {
    if (!whole_) return std::nullopt;
    if (formats::applied_codings(answer_.headers) == 0) return answer_.body;
    if (!inflated_)
      inflated_ = formats::decode_body(answer_.headers, answer_.body, limits_.inflated_size).body;
    return inflated_;
  }

  Lookup find(const formats::Source& source) {
    using Kind = formats::Source::Kind;
    if (source.kind == Kind::header) return formats::find_in_headers(answer_.headers, source.name);
    if (source.kind == Kind::status)
      return {Lookup::State::present, std::to_string(answer_.status)};
    auto text = body();
    if (!text) return {};
    if (source.kind == Kind::json) return formats::find_in_json(*text, source, limits_.json_depth);
    if (source.kind == Kind::xml) return formats::find_in_xml(*text, source, limits_.json_depth);
    // PHP files saved with a byte order mark print it.
    return {Lookup::State::present, std::string{trim_lines(without_bom(*text))}};
  }

  // Releasing lets the work run again, so only a value that was clearly read counts as a failure.
  bool misses(const Condition& success) {
    const Lookup found = find(success.source);
    return found.state == Lookup::State::present && !success.is_met_by(found);
  }

  bool redirects_to_same_path() const {
    const auto location = http::find_header(answer_.headers, "Location");
    if (!location) return false;
    const std::string_view sent = http::split_target(target_).path;
    const std::string wanted = http::resolve_path(sent, *location);
    std::string first_buffer;
    std::string second_buffer;
    const std::string_view first =
        http::normalise_path(sent, http::Separators::plain, first_buffer);
    const std::string_view second =
        http::normalise_path(wanted, http::Separators::plain, second_buffer);
    return route_.path.ignores_case() ? iequals(first, second) : first == second;
  }

  const Route& route_;
  const http::AnswerView& answer_;
  bool whole_;
  const ParseLimits& limits_;
  std::string_view target_;
  std::optional<std::string> inflated_;
};

}  // namespace

Ending judge(const Route& route, const http::AnswerView& answer, bool whole,
             const ParseLimits& limits, std::string_view target) {
  const Lookup effect = formats::find_in_headers(answer.headers, http::effect_header);
  if (effect.state == Lookup::State::present) {
    if (iequals(effect.text, "done")) return Ending::done;
    if (iequals(effect.text, "none")) return Ending::no_effect;
    if (iequals(effect.text, "unknown")) return Ending::unknown;
  }
  const Ending ending = Judge{route, answer, whole, limits, target}.by_status_and_body();
  if (effect.state == Lookup::State::missing) return ending;

  static log::Throttle throttle;
  throttle.warn("Onceguard-Effect is not one of done, none and unknown", {{"route", route.name}});
  // An effect header that we cannot read may mean that the work was done, so the key is not freed.
  return ending == Ending::no_effect ? Ending::unknown : ending;
}

}  // namespace onceguard::policy
