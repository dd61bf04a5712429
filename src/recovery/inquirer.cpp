#include "recovery/inquirer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/json_writer.hpp"
#include "recovery/changes.hpp"
#include "recovery/finding.hpp"
#include "recovery/labels_json.hpp"

namespace onceguard::recovery {
namespace {

using core::Command;
using core::Reply;

constexpr Duration pause_after_a_question = std::chrono::seconds{1};
constexpr std::string_view turn_mark = "asking";

// While this key lives, no other gateway asks about the attempt.
Command on_turn(Command::Kind kind, const Inquiry& inquiry, Duration ttl) {
  return {.kind = kind,
          .key = concat({"~ask:", inquiry.question.attempt_id}),
          .expected = std::string{turn_mark},
          .value = std::string{turn_mark},
          .ttl = ttl};
}

h1::Client::Request request_for(const Inquiry& inquiry) {
  // A JSON escape takes up to six bytes for one.
  constexpr std::size_t most_expansion = 6;
  constexpr std::size_t room_for_headers = 64 << 10;
  const policy::Ask& settings = inquiry.settings();
  formats::JsonObject body;
  body.text("id", inquiry.question.id)
      .text("route", inquiry.route->name)
      .text("attempt_id", inquiry.question.attempt_id);
  h1::Client::Request request{
      .method = "POST",
      .url = settings.url,
      .headers = {{"Content-Type", "application/json"}},
      .body = body.json("labels", labels_json(inquiry.question.labels)).str(),
      .timeout = settings.timeout,
      .max_answer = most_expansion * inquiry.route->max_result + room_for_headers};
  if (!settings.token.empty())
    request.headers.emplace_back("Authorization", concat({"Bearer ", settings.token}));
  return request;
}

core::Intervention finding_in(const Inquiry& inquiry, std::string_view text) {
  const api::JsonBody body{text};
  const policy::Route& route = *inquiry.route;
  core::Intervention finding = read_finding(inquiry.question.id, body);
  if (!finding.attempt_id.empty() && finding.attempt_id != inquiry.question.attempt_id) {
    throw api::BadField("attempt_id", "is not the one that was asked about");
  }
  finding.attempt_id = inquiry.question.attempt_id;
  const bool is_answer = body.json("answer").value_or("null") != "null";
  if (!is_answer || route.on_duplicate != policy::OnDuplicate::replay ||
      finding.result.value_or("").size() > route.max_result) {
    finding.result.reset();
  }
  return finding;
}

}  // namespace

const policy::Ask& ask_settings_of(const policy::Route& route) {
  if (!route.ask) throw std::logic_error("onceguard: the route asks nobody");
  return *route.ask;
}

double& Inquirer::allowance_for(const policy::Ask& settings) {
  const TimePoint now = Clock::now();
  const auto [place, is_new] =
      allowances_.try_emplace(concat({settings.url.authority, settings.url.target}));
  Allowance& allowance = place->second;
  if (is_new) {
    // Reloads may bring ever new URLs. A bucket that has rested is full, just as a new one is.
    std::erase_if(allowances_, [&](const auto& other) {
      return &other.second != &allowance && now - other.second.filled_at > std::chrono::seconds{1};
    });
  }
  const std::chrono::duration<double> since = now - std::exchange(allowance.filled_at, now);
  const auto rate = static_cast<double>(settings.rate);
  return allowance.questions = std::min(rate, allowance.questions + since.count() * rate);
}

bool Inquirer::reserve(const policy::Ask& settings) {
  double& allowance = allowance_for(settings);
  if (allowance < std::max(1.0, static_cast<double>(settings.rate) / 2)) return false;
  --allowance;
  return true;
}

void Inquirer::ask(Inquiry inquiry, Callback callback) {
  const auto under_way = waiting_.find(inquiry.question.attempt_id);
  if (under_way != waiting_.end()) return under_way->second.push_back(std::move(callback));
  double& allowance = allowance_for(inquiry.settings());
  if (allowance < 1) return callback(false);
  --allowance;

  waiting_[inquiry.question.attempt_id].push_back(std::move(callback));
  const auto shared = std::make_shared<const Inquiry>(std::move(inquiry));
  const Duration longest_turn = shared->settings().timeout + pause_after_a_question;
  store_.submit(on_turn(Command::Kind::insert, *shared, longest_turn),
                [this, shared](const Reply& reply) {
                  // Ask even if the store is too full to record the turn. Two gateways that ask at
                  // once do no harm, and a full store needs its keys freed.
                  if (reply.status == Reply::Status::applied || reply.full) return send(shared);
                  ++allowance_for(shared->settings());
                  end(*shared, false);
                });
}

void Inquirer::send(const InquiryPtr& inquiry) {
  h1::Client::Request request = request_for(*inquiry);
  request.tls = tls_;
  client_.send(std::move(request),
               [this, inquiry](const std::optional<http::Answer>& answer, std::string_view cause) {
                 answer ? on_answer(inquiry, *answer) : give_up(inquiry, cause);
               });
}

void Inquirer::on_answer(const InquiryPtr& inquiry, const http::Answer& answer) {
  if (answer.status != 200)
    return give_up(inquiry, concat({"it answered ", std::to_string(answer.status)}));
  core::Intervention finding;
  try {
    finding = finding_in(*inquiry, answer.body);
  } catch (const api::BadField& error) {
    return give_up(inquiry, error.what());
  }
  ++(finding.kind == core::Intervention::Kind::mark_done ? counters_.done : counters_.none);
  const Actor service{store_, inquiry->rules, "service",
                      concat({"asked about attempt ", finding.attempt_id})};
  change_record(service, std::move(finding), [this, inquiry](const ChangeResult& result) {
    // Any other failure means that this attempt is no longer in doubt, so nothing is left to do.
    if (result.failure && result.failure->kind == Failure::Kind::store_unavailable)
      return give_up(inquiry, result.failure->detail);
    store_.submit(on_turn(Command::Kind::swap, *inquiry, pause_after_a_question),
                  [](const Reply&) {});
    end(*inquiry, true);
  });
}

void Inquirer::give_up(const InquiryPtr& inquiry, std::string_view cause) {
  ++counters_.unanswered;
  static log::Throttle throttle;
  throttle.warn("asking the service resolved nothing; the key stays held",
                {{"record", inquiry->question.id}, {"cause", cause}});
  store_.submit(on_turn(Command::Kind::swap, *inquiry, pause_after_a_question),
                [](const Reply&) {});
  end(*inquiry, false);
}

void Inquirer::end(const Inquiry& inquiry, bool resolved) {
  const auto waiting = waiting_.extract(inquiry.question.attempt_id);
  for (const Callback& callback : waiting.mapped()) callback(resolved);
}

}  // namespace onceguard::recovery
