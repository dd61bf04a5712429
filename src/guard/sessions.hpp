#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/task.hpp"
#include "core/store.hpp"
#include "http/message.hpp"
#include "identity/tool_calls.hpp"
#include "policy/rules.hpp"

namespace onceguard::guard {

// The guarded calls of one MCP session. They are noted in the store, because a request that would
// stop them may reach any gateway: each has a mark under its id, for a cancellation, and the latest
// are in a list, for the session's end. Each function calls back where the store does.
class SessionCalls {
 public:
  // `call_id` is empty for a request that ends the session.
  SessionCalls(core::Store& store, const policy::Rules& rules, const policy::Route& route,
               http::Headers request_headers, std::string_view call_id);

  // A failure is ignored: a call that is then cancelled ends as unknown, which is safe.
  void add(std::string_view record_id, Task then) const;

  // Whether the call is guarded or, without an id, whether a guarded call runs. Says true as well
  // if the store cannot tell.
  void are_reached(std::function<void(bool)> callback) const;

 private:
  void add_to(std::string list, std::string entry, int tries_left, Task then) const;
  void any_is_running(std::string_view list, std::function<void(bool)> callback) const;
  core::Command reading(std::string key) const;

  core::Store* store_;
  // Both are empty for a request without a session.
  std::string list_key_;
  std::string mark_key_;
  Duration ttl_;
  bool may_fall_back_;
};

// For an interruption that is kept from the server. Either answer is one that a server may give.
http::Answer answer_in_place_of_server(const identity::Interruption& interruption);

}  // namespace onceguard::guard
