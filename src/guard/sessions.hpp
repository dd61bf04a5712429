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

// The latest guarded calls of one MCP session. They are listed in the store, because a request that
// would stop them may reach any gateway. Each function calls back where the store does.
class SessionCalls {
 public:
  SessionCalls(core::Store& store, const policy::Rules& rules, const policy::Route& route,
               http::Headers request_headers);

  // A failure is ignored: a call that is then cancelled ends as unknown, which is safe.
  void add(std::string_view call_id, std::string_view record_id, Task then) const;

  // Says true as well if the store cannot tell.
  void are_reached_by(const identity::Interruption& interruption,
                      std::function<void(bool)> callback) const;

 private:
  void add_to(std::string list, std::string entry, int tries_left, Task then) const;
  void any_is_running(std::string list, std::function<void(bool)> callback) const;
  core::Command reading(std::string key) const;

  core::Store* store_;
  // Empty for a request without a session.
  std::string key_;
  Duration ttl_;
  bool may_fall_back_;
};

// For an interruption that is kept from the server. Either answer is one that a server may give.
http::Answer answer_in_place_of_server(const identity::Interruption& interruption);

}  // namespace onceguard::guard
