#include "guard/rpc_refusals.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/grpc.hpp"
#include "formats/json_writer.hpp"
#include "formats/mcp.hpp"
#include "guard/guidance.hpp"

namespace onceguard::guard {
namespace {

using formats::GrpcStatus;

// For a refusal that is not retryable.
GrpcStatus grpc_status_for(const Refusal& refusal) {
  using enum policy::Outcome;
  switch (refusal.outcome) {
    case in_flight:
      return GrpcStatus::unavailable;
    case duplicate:
    case caller_changed:
    case result_not_kept:
      return GrpcStatus::already_exists;
    case outcome_unknown:
      return GrpcStatus::failed_precondition;
    case key_reused:
    case key_missing:
    case key_invalid:
    case token_invalid:
      return GrpcStatus::invalid_argument;
    case too_large:
    case header_too_large:
    case rate_limited:
      return GrpcStatus::resource_exhausted;
    case unauthenticated:
      return GrpcStatus::unauthenticated;
    case no_service:
      return GrpcStatus::unimplemented;
    case upstream_timeout:
      return GrpcStatus::deadline_exceeded;
    case upstream_failed:
      // An unguarded call fails as it would without a gateway.
      return refusal.is_protected ? GrpcStatus::unknown : GrpcStatus::unavailable;
    default:
      return refusal.reason == formats::unknown_grpc_coding ? GrpcStatus::unimplemented
                                                            : GrpcStatus::internal;
  }
}

// The name of the message that tells a model what to do.
std::string_view models_next_step(const Refusal& refusal, bool is_retryable) {
  using enum policy::Outcome;
  const policy::Outcome outcome = refusal.outcome;
  if (outcome == key_missing || outcome == key_invalid) return "tool.add_key";
  if (outcome == key_reused) return "tool.new_key";
  // The other outcomes fall into the same groups as for a person.
  const std::string_view persons = next_step_after(outcome);
  if (persons == "page.received") return "tool.received";
  if (persons == "page.retry") return "tool.retry";
  if (persons == "page.correct") return "tool.correct";
  return is_retryable ? "tool.wait" : "tool.check";
}

std::string with_reason(std::string_view message, std::string_view reason) {
  const bool is_said = message.find(reason) != std::string_view::npos;
  return is_said ? std::string{message} : concat({message, " (", reason, ")"});
}

}  // namespace

void write_grpc_refusal(http::Answer& answer, const Refusal& refusal, const Wording& wording,
                        const policy::RetryAdvice& advice) {
  const GrpcStatus status =
      advice.is_retryable ? GrpcStatus::unavailable : grpc_status_for(refusal);
  answer.status = 200;
  answer.headers.emplace_back("Content-Type", formats::grpc_media_type);
  formats::add_grpc_status(answer.headers, status, with_reason(wording.message, refusal.reason));
  if (refusal.reason == formats::unknown_grpc_coding)
    answer.headers.emplace_back("grpc-accept-encoding", "identity,gzip,deflate");
  if (!advice.is_retryable && !refusal.is_protected) return;
  // A negative number tells the client not to retry, whatever its policy says of the status.
  const Duration pause = std::max(advice.after, std::chrono::seconds{1});
  answer.headers.emplace_back("grpc-retry-pushback-ms",
                              advice.is_retryable ? std::to_string(pause.count()) : "-1");
}

std::string tool_refusal(http::Headers request_headers, const Refusal& refusal,
                         const Wording& wording) {
  const std::string_view languages =
      wording.language.empty() ? http::find_header(request_headers, "Accept-Language").value_or("")
                               : wording.language;
  const std::string_view next_step =
      wording.messages.find(models_next_step(refusal, wording.is_retryable), languages).text;
  const std::string text = concat({with_reason(wording.message, refusal.reason), "\n", next_step});
  formats::JsonObject details;
  details.text("code", name_of(refusal.outcome)).flag("retryable", wording.is_retryable);
  if (!refusal.record_id.empty()) details.text("record", refusal.record_id);
  formats::JsonObject result;
  result.json("content", formats::json_array({formats::text_content(text)}))
      .flag("isError", true)
      .text("resultType", "complete")
      .json("_meta", formats::JsonObject{}.json("onceguard/refusal", details.str()).str());
  return formats::rpc_response(refusal.rpc_id, "result", result.str());
}

}  // namespace onceguard::guard
