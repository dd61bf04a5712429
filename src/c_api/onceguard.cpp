// The functions of onceguard.h. No exception leaves this file.
#include <onceguard/onceguard.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "api/json_body.hpp"
#include "c_api/handles.hpp"

namespace onceguard::c_api {
namespace {

std::string_view text_of(const char* text) {
  return text == nullptr ? "" : text;
}

std::string_view text_of(const char* text, std::size_t size) {
  return text == nullptr ? "" : std::string_view{text, size};
}

Duration timeout_of(std::int64_t milliseconds) {
  return milliseconds < 0 ? longest_duration : std::min(Duration{milliseconds}, longest_duration);
}

core::Ending ending_of(int ending) {
  constexpr std::array endings{core::Ending::done, core::Ending::no_effect, core::Ending::unknown,
                               core::Ending::not_started};
  if (ending < 0 || std::cmp_greater_equal(ending, endings.size()))
    throw api::BadField("ending", "is not an ending");
  return endings.at(ending);
}

template <class Operation>
onceguard_answer* perform(onceguard_queue* queue, std::uint64_t tag, const Operation& operation) {
  CallPtr call;
  try {
    call = std::make_shared<Call>(std::make_unique<Answer>(tag),
                                  queue != nullptr ? queue->queue : nullptr);
    operation(call);
  } catch (...) {
    if (!call) return &answer_without_memory();
    call->answer->set_to_exception();
    call->deliver();
  }
  return queue != nullptr ? nullptr : call->answer.release();
}

// For functions that have no way to report a lack of memory.
template <class Result, class Function>
Result or_else(Result fallback, const Function& function) {
  try {
    return function();
  } catch (...) {
    return fallback;
  }
}

}  // namespace
}  // namespace onceguard::c_api

namespace c_api = onceguard::c_api;

void onceguard_answer_free(onceguard_answer* answer) {
  if (answer != &c_api::answer_without_memory()) delete static_cast<c_api::Answer*>(answer);
}

const char* onceguard_version() {
  return ONCEGUARD_VERSION;
}

onceguard_answer* onceguard_open(const char* url, const char* options, onceguard_store** store) {
  *store = nullptr;
  return c_api::perform(nullptr, 0, [&](const c_api::CallPtr& call) {
    *store = new onceguard_store{
        c_api::read_settings(c_api::text_of(url), options == nullptr ? "{}" : options)};
    call->answer.reset();
  });
}

onceguard_answer* onceguard_check(onceguard_store* store, int64_t window_ms) {
  return c_api::perform(nullptr, 0, [&](const c_api::CallPtr& call) {
    store->engine().check(onceguard::Duration{window_ms}, call);
  });
}

void onceguard_watch(onceguard_store* store, onceguard_queue* queue) {
  c_api::or_else(false, [&] {
    store->watch(queue != nullptr ? queue->queue : nullptr);
    return true;
  });
}

int onceguard_flush(onceguard_store* store, int64_t timeout_ms) {
  return c_api::or_else(0, [&] { return store->flush(c_api::timeout_of(timeout_ms)) ? 1 : 0; });
}

void onceguard_close(onceguard_store* store) {
  if (store == nullptr) return;
  c_api::or_else(false, [&] {
    store->close();
    delete store;
    return true;
  });
}

onceguard_answer* onceguard_claim(onceguard_store* store, const char* request, size_t request_size,
                                  onceguard_queue* queue, uint64_t tag) {
  return c_api::perform(queue, tag, [&](const c_api::CallPtr& call) {
    store->engine().claim(c_api::text_of(request, request_size), call);
  });
}

onceguard_answer* onceguard_end(onceguard_store* store, const char* id, const char* owner,
                                int ending, const char* result, size_t result_size,
                                onceguard_queue* queue, uint64_t tag) {
  return c_api::perform(queue, tag, [&](const c_api::CallPtr& call) {
    std::optional<std::string> kept;
    if (result != nullptr && ending == ONCEGUARD_COMPLETE) kept.emplace(result, result_size);
    store->engine().end(std::string{c_api::text_of(id)}, std::string{c_api::text_of(owner)},
                        c_api::ending_of(ending), std::move(kept), call);
  });
}

onceguard_answer* onceguard_resolve(onceguard_store* store, const char* id, const char* finding,
                                    size_t finding_size, onceguard_queue* queue, uint64_t tag) {
  return c_api::perform(queue, tag, [&](const c_api::CallPtr& call) {
    store->engine().resolve(std::string{c_api::text_of(id)},
                            std::string{c_api::text_of(finding, finding_size)}, call);
  });
}

int64_t onceguard_lease_left(onceguard_store* store, const char* owner) {
  return c_api::or_else(int64_t{0}, [&] {
    c_api::Engine* const engine = store->usable_engine();
    return engine == nullptr ? -1 : engine->lease_left(std::string{c_api::text_of(owner)});
  });
}

onceguard_queue* onceguard_queue_new() {
  return c_api::or_else<onceguard_queue*>(nullptr, [] { return new onceguard_queue; });
}

int onceguard_queue_fd(const onceguard_queue* queue) {
  return queue->queue->descriptor();
}

onceguard_answer* onceguard_queue_next(onceguard_queue* queue, int64_t timeout_ms) {
  if (queue->queue->is_inherited()) return nullptr;
  return queue->queue->next(c_api::timeout_of(timeout_ms)).release();
}

void onceguard_queue_stop(onceguard_queue* queue) {
  if (!queue->queue->is_inherited()) queue->queue->stop();
}

void onceguard_queue_free(onceguard_queue* queue) {
  // In a child, destroying it would wait for threads that only the parent has.
  if (queue == nullptr || queue->queue->is_inherited()) return;
  queue->queue->close();
  delete queue;
}

// The linker sends the library's calls of __cxa_atexit here. A host may exit while our threads run,
// so nothing that they use may be destroyed then.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*function*/)(void*), void* /*argument*/,
                                   void* /*library*/) {
  return 0;
}
