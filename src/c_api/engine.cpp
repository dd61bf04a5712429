#include "c_api/engine.hpp"

#include <thread>
#include <utility>

#include "api/json_body.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "c_api/sqlite_file.hpp"
#include "claims_service/protocol.hpp"
#include "core/durability.hpp"
#include "stores/outage/outage.hpp"

namespace onceguard::c_api {
namespace {

namespace protocol = claims_service;

void check_id(std::string_view id) {
  if (!core::is_record_id(id)) throw api::BadField("id", "is not a record's id");
}

}  // namespace

// Knows whether any command is on its way. Such a command may be a claim that must be given back.
class CountingStore final : public core::Store {
 public:
  explicit CountingStore(std::unique_ptr<core::Store> store) : store_(std::move(store)) {}

  void submit(core::Command command, Callback callback) override {
    ++unanswered_;
    store_->submit(std::move(command), [this, callback = std::move(callback)](core::Reply reply) {
      --unanswered_;
      callback(std::move(reply));
    });
  }
  void scan(core::ScanRequest request, ScanCallback callback) override {
    store_->scan(std::move(request), std::move(callback));
  }

  bool is_idle() const { return unanswered_ == 0; }
  // Ends all callbacks.
  void close() { store_.reset(); }

 private:
  std::size_t unanswered_ = 0;
  std::unique_ptr<core::Store> store_;
};

struct Engine::Parts {
  Parts(std::unique_ptr<stores::Backend> opened, net::Loop& loop, Task tick)
      : backend(std::move(opened)),
        store(backend->on_loop(loop)),
        claims(store, loop, waiting_room, core::Threads::one),
        ticker(loop, std::move(tick)) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    store.close();
    backend.reset();
  }

  std::unique_ptr<stores::Backend> backend;
  CountingStore store;
  core::WaitingRoom waiting_room;
  core::Claims claims;
  net::Ticker ticker;
};

Engine::Engine(const Settings& settings)
    : rules_(settings.rules), uses_tls_(istarts_with(settings.url, "rediss")) {
  auto backend = stores::with_outage_handling(open_unless_the_host_has(settings.url));
  std::exception_ptr failure;
  on_loop([&] {
    try {
      parts_ = std::make_unique<Parts>(std::move(backend), loop_.loop(), [this] { tick(); });
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  if (!parts_) throw std::bad_alloc{};
}

Engine::~Engine() {
  loop_.stop();
}

void Engine::claim(std::string_view request, const CallPtr& call) {
  protocol::ReadClaim read = protocol::read_claim(*rules_, request);
  if (read.request.owner) throw api::BadField("nonce", "is not needed in the process");
  auto on_decision = [this, &call = *call, asked = std::move(read.asked)](core::Decision decision) {
    const policy::Outcome outcome = protocol::outcome_of(decision);
    if (decision.claim && is_closing_) {
      parts_->claims.finish(decision.claim, core::Ending::not_started, std::nullopt, nullptr);
    } else if (decision.claim) {
      grant(call, asked, std::move(decision.claim));
    } else if (outcome == policy::Outcome::replayed) {
      call.answer->set(ONCEGUARD_DONE, {.json = protocol::replay_json(asked, decision),
                                        .id = protocol::id_of(asked, decision),
                                        .result = std::string{decision.result.value_or("")}});
    } else {
      call.answer->set(protocol::refusal(*rules_, asked, outcome, decision));
    }
    finish(call);
  };
  submit(call,
         [this, claim = std::move(read.request), on_decision = std::move(on_decision)]() mutable {
           parts_->claims.claim(std::move(claim), std::move(on_decision));
         });
}

void Engine::grant(Call& call, const claims_service::Asked& asked, core::Claim claim) {
  std::string owner = protocol::owner_text(claim);
  Answer::Texts texts{protocol::grant_json(asked, claim, owner), asked.id, owner, asked.step_key};
  std::shared_ptr<Handover> handover;
  if (call.queue) {
    handover = std::make_shared<Handover>();
    handover->give_back = [weak = weak_from_this(), id = asked.id, owner] {
      if (const auto self = weak.lock()) self->give_back(id, owner);
    };
  }
  grants_.add(std::move(owner), {std::move(claim), handover});
  call.answer->handover = std::move(handover);
  call.answer->set(ONCEGUARD_GRANTED, std::move(texts));
}

void Engine::give_back(const std::string& id, const std::string& owner) {
  const auto call = std::make_shared<Call>(nullptr, nullptr);
  call->body = [this, &call = *call, id, owner] {
    if (const core::Claim claim = grants_.take(id, owner))
      parts_->claims.finish(claim, core::Ending::not_started, std::nullopt, nullptr);
    finish(call);
  };
  loop_.post(call);
}

void Engine::end(std::string id, std::string owner, core::Ending ending,
                 std::optional<std::string> result, const CallPtr& call) {
  check_id(id);
  if (result && result->size() > protocol::largest_result) {
    call->answer->set(protocol::result_too_large());
    return call->deliver();
  }
  if (result && !api::is_json(*result)) throw api::BadField("result", "is not JSON");
  submit(call, [this, &call = *call, id = std::move(id), owner = std::move(owner), ending,
                result = std::move(result)] {
    const auto on_written = [this, &call, id](core::Written written) {
      call.answer->set(protocol::answer_for(*rules_, id, written));
      finish(call);
    };
    core::Claim claim = grants_.take(id, owner);
    // As with the service, an ending may be repeated, and a held claim may still be completed.
    if (!claim) claim = protocol::claim_of(*rules_, id, owner);
    if (!claim) return on_written(core::Written::not_owner);
    parts_->claims.finish(claim, ending, result, on_written);
  });
}

void Engine::resolve(std::string id, std::string finding, const CallPtr& call) {
  check_id(id);
  submit(call, [this, &call = *call, id = std::move(id), finding = std::move(finding)] {
    try {
      protocol::resolve_attempt(parts_->store, rules_, id, finding, "claims",
                                [this, &call](const http::Answer& answer) {
                                  call.answer->set(answer);
                                  finish(call);
                                });
    } catch (const api::BadField&) {
      call.answer->set_to_exception();
      finish(call);
    }
  });
}

void Engine::check(Duration window, const CallPtr& call) {
  submit(call, [this, &call = *call] {
    parts_->store.submit({.key = "~probe"}, [this, &call](const core::Reply& reply) {
      call.answer->set(reply.failed()
                           ? protocol::refusal(*rules_, {}, policy::Outcome::store_unavailable,
                                               {.error = reply.error})
                           : http::Answer{ONCEGUARD_OK});
      finish(call);
    });
  });
  if (call->answer->status != ONCEGUARD_OK || !core::needs_durability(window)) return;
  const std::string cause = parts_->backend->ask_why_not_durable();
  if (!cause.empty()) throw stores::OpenError(cause);
}

void Engine::watch(QueuePtr events) {
  on_loop([&] { events_ = std::move(events); });
}

bool Engine::flush(Duration timeout) {
  for (const TimePoint limit = Clock::now() + timeout; !loop_.has_stopped();) {
    bool is_idle = false;
    on_loop([&] { is_idle = parts_->store.is_idle() && parts_->claims.stats().unwritten == 0; });
    if (is_idle) return true;
    if (Clock::now() >= limit) break;
    std::this_thread::sleep_for(Duration{1});
  }
  return false;
}

void Engine::close(Duration timeout) {
  on_loop([this] {
    is_closing_ = true;
    for (const Grants::Grant& open : grants_.take_all()) {
      const bool is_unread = open.handover && open.handover->revoke();
      parts_->claims.finish(open.claim,
                            is_unread ? core::Ending::not_started : core::Ending::unknown,
                            std::nullopt, nullptr);
    }
  });
  if (!flush(timeout))
    log::error("store closed with endings unwritten; their records will be unknown");
  loop_.stop();
  const NoSigpipe quiet;
  parts_.reset();
}

void Engine::submit(const CallPtr& call, Task body) {
  call->body = std::move(body);
  if (call->queue) return loop_.post(call);
  std::optional<NoSigpipe> quiet;
  if (uses_tls_) quiet.emplace();
  loop_.run(call);
}

void Engine::on_loop(const Task& task) {
  const auto call = std::make_shared<Call>(nullptr, nullptr);
  submit(call, [&] {
    task();
    finish(*call);
  });
}

void Engine::finish(Call& call) {
  call.deliver();
  loop_.finish(call);
}

void Engine::tick() {
  parts_->claims.tick();
  if (!events_) return;
  for (AnswerPtr& event : grants_.new_losses()) events_->push(std::move(event));
}

}  // namespace onceguard::c_api
