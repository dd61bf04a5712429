#include "policy/judging.hpp"

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/coding.hpp"
#include "formats/event_stream.hpp"
#include "formats/grpc.hpp"
#include "formats/headers.hpp"
#include "formats/json.hpp"
#include "formats/json_parts.hpp"
#include "formats/mcp.hpp"
#include "formats/xml.hpp"
#include "policy/grpc_methods.hpp"
#include "policy/intermediaries.hpp"

namespace onceguard::policy {
namespace {

using core::Ending;
using formats::Lookup;

// The server may have stopped the work half way. Older Python SDKs give this text the code 0.
bool was_cancelled(const formats::RpcMessage& response) {
  constexpr int request_cancelled = -32800;
  return error_code_of(response) == request_cancelled ||
         formats::json_member(response.error, "message").value == R"("Request cancelled")";
}

// What a response to a tool call says of the tool's work.
Ending ending_of_tool_call(const formats::RpcMessage& response) {
  // The client is to send the call again with more input, and the tool then starts afresh.
  if (response.error.empty())
    return formats::asks_for_input(response.result) ? Ending::no_effect : Ending::done;
  const int code = error_code_of(response).value_or(0);
  // The official SDK also says "invalid params" of a bad result, after the tool has run.
  constexpr int invalid_params = -32602;
  if (code == invalid_params) return Ending::done;
  constexpr std::array before_any_work{
      -32700,  // parse error
      -32600,  // invalid request
      -32601,  // method not found
      -32020,  // the headers do not match the body
      -32021,  // the client lacks a capability
      -32022,  // unsupported protocol version
      -32042,  // the user must first visit a URL
  };
  return std::ranges::count(before_any_work, code) > 0 ? Ending::no_effect : Ending::unknown;
}

// A gRPC service learns the effect of its work only after it has sent its head.
Lookup find_in_head_or_trailers(const http::AnswerView& answer, std::string_view name) {
  Lookup found = formats::find_in_headers(answer.trailers, name);
  return found.state != Lookup::State::missing ? found
                                               : formats::find_in_headers(answer.headers, name);
}

class Judge {
 public:
  Judge(const Route& route, const http::AnswerView& answer, bool whole, const ParseLimits& limits,
        std::string_view target)
      : route_(route), answer_(answer), whole_(whole), limits_(limits), target_(target) {}

  // The first rule that applies decides.
  Ending by_status_and_body() {
    const int status = is_wrapped_server_error() ? 500 : formats::counted_status_of(answer_);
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
    if (route_.mode == Mode::webhook) {
      const Ending ending =
          route_.success ? by_acknowledgement(*route_.success) : by_wrapped_code();
      if (ending != Ending::done) return ending;
    }
    if (status / 100 == 5 && !replays_server_errors()) return Ending::unknown;
    const Ending by_response =
        route_.profile == Profile::jsonrpc && status / 100 == 2 ? by_rpc_response() : Ending::done;
    const auto is_met = [this](const Condition& one) { return one.is_met_by(find(one)); };
    const bool has_failed = (status / 100 == 2 && route_.success && misses(*route_.success)) ||
                            (status < 400 && std::ranges::any_of(route_.failure, is_met));
    return has_failed ? Ending::no_effect : by_response;
  }

 private:
  // From here on, json: sources read the response, even if it came in a stream of events.
  Ending by_rpc_response() {
    const auto text = body();
    if (!text) return Ending::done;
    const bool is_tool_call = route_.mode == Mode::mcp;
    rpc_response_ = formats::find_rpc_response(answer_.headers, *text, limits_.json_depth);
    if (!rpc_response_)
      return is_tool_call || formats::is_event_stream(answer_.headers) ? Ending::unknown
                                                                       : Ending::done;
    const formats::RpcMessage response =
        formats::read_rpc_message(*rpc_response_, limits_.json_depth);
    if (was_cancelled(response)) return Ending::unknown;
    return is_tool_call ? ending_of_tool_call(response) : Ending::done;
  }

  bool is_wrapped_server_error() {
    return route_.wraps_server_errors && route_.success && answer_.status == 200 &&
           find(*route_.success).text == "500";
  }

  // A 5xx is not stored as the result of a business key, a token, an event or a tool call. The key
  // is held instead, so that somebody looks into it.
  bool replays_server_errors() const {
    return route_.on_duplicate == OnDuplicate::replay && route_.mode != Mode::business &&
           route_.mode != Mode::token && route_.mode != Mode::webhook && route_.mode != Mode::mcp;
  }

  // A provider redelivers until it is acknowledged, so only an acknowledgement may be stored.
  Ending by_acknowledgement(const Condition& success) {
    using Kind = formats::Source::Kind;
    if (formats::counted_status_of(answer_) / 100 != 2) return Ending::no_effect;
    const Lookup found = find(success);
    if (success.is_met_by(found)) return Ending::done;
    const bool is_in_body =
        success.source.kind != Kind::header && success.source.kind != Kind::status;
    const bool is_past_a_limit = (is_in_body && !body()) || found.state == Lookup::State::too_deep;
    return is_past_a_limit ? Ending::unknown : Ending::no_effect;
  }

  // A framework's error handler may wrap a failure in a 200, which no provider takes for an
  // acknowledgement.
  Ending by_wrapped_code() {
    static const formats::Source source = formats::parse_source("json:/code");
    const Lookup found = formats::find_in_json(body().value_or(""), source, limits_.json_depth);
    const int code = parse_integer<int>(found.text).value_or(0);
    const bool has_failed = answer_.status / 100 == 2 && found.state == Lookup::State::present &&
                            code >= 400 && code <= 699;
    return has_failed ? Ending::no_effect : Ending::done;
  }

  // The decoded body. Empty if it was left out or cannot be decoded.
  std::optional<std::string_view> body() {
    if (!whole_) return std::nullopt;
    if (formats::applied_codings(answer_.headers) == 0) return answer_.body;
    if (!inflated_)
      inflated_ = formats::decode_body(answer_.headers, answer_.body, limits_.inflated_size).body;
    return inflated_;
  }

  Lookup find_in_reply(const Condition& condition) const {
    if (!formats::is_grpc_with_protobuf(answer_.headers)) return {};
    const formats::GrpcMessage reply =
        formats::read_grpc_message(answer_.headers, answer_.body, limits_.inflated_size);
    if (reply.state != formats::GrpcMessage::State::read) return {};
    const formats::ProtoType type = reply_type(route_, target_);
    const Lookup found = formats::find_in_proto(reply.bytes(), condition.source, type);
    return found.state == Lookup::State::missing && condition.lists_values()
               ? formats::default_in_proto(condition.source, type)
               : found;
  }

  Lookup find(const Condition& condition) {
    using Kind = formats::Source::Kind;
    const formats::Source& source = condition.source;
    if (source.kind == Kind::proto) return find_in_reply(condition);
    if (source.kind == Kind::header) return find_in_head_or_trailers(answer_, source.name);
    if (source.kind == Kind::status)
      return {Lookup::State::present, std::to_string(formats::counted_status_of(answer_))};
    const std::optional<std::string_view> text =
        rpc_response_ ? std::optional<std::string_view>{*rpc_response_} : body();
    if (!text) return {};
    if (source.kind == Kind::json) return formats::find_in_json(*text, source, limits_.json_depth);
    if (source.kind == Kind::xml) return formats::find_in_xml(*text, source, limits_.json_depth);
    // PHP files saved with a byte order mark print it.
    return {Lookup::State::present, std::string{trim_lines(without_bom(*text))}};
  }

  // Releasing lets the work run again, so only a value that was clearly read counts as a failure.
  bool misses(const Condition& success) {
    const Lookup found = find(success);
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
  std::optional<std::string> rpc_response_;
};

}  // namespace

Ending judge(const Route& route, const http::AnswerView& answer, bool whole,
             const ParseLimits& limits, std::string_view target, bool is_to_grpc_call) {
  const Lookup effect = find_in_head_or_trailers(answer, http::effect_header);
  if (effect.state == Lookup::State::present) {
    if (iequals(effect.text, "done")) return Ending::done;
    if (iequals(effect.text, "none")) return Ending::no_effect;
    if (iequals(effect.text, "unknown")) return Ending::unknown;
  }
  Ending ending = Judge{route, answer, whole, limits, target}.by_status_and_body();
  // Such an answer is a proxy's error page or the like, and says nothing of the call.
  if (is_to_grpc_call && ending == Ending::done &&
      (answer.status != 200 || !formats::is_grpc(answer.headers))) {
    ending = Ending::unknown;
  }
  if (effect.state == Lookup::State::missing) return ending;

  static log::Throttle throttle;
  throttle.warn("Onceguard-Effect is not one of done, none and unknown", {{"route", route.name}});
  // An effect header that we cannot read may mean that the work was done, so the key is not freed.
  return ending == Ending::no_effect ? Ending::unknown : ending;
}

}  // namespace onceguard::policy
