#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/store.hpp"

namespace onceguard::net {
class Loop;
}

namespace onceguard::stores {

// What a store URL names, opened once for a process. Destroying it ends all callbacks, so destroy
// it before the Claims that use it, and after the stores that it handed out.
class Backend {
 public:
  virtual ~Backend() = default;

  // A store for any thread. Its callbacks run on any thread, and must not block.
  virtual core::Store& shared() = 0;

  // A store for that loop's thread alone: call this there, too. Its callbacks run on the loop. Stop
  // the loop before destroying it, and destroy the backend before the loop.
  virtual std::unique_ptr<core::Store> on_loop(net::Loop& loop) = 0;

  // True if commands finish before submit() returns, so that timing them is pointless.
  virtual bool answers_at_once() const { return false; }

  // Why the store refuses commands with `needs_durability`, and how to fix that. Empty if it
  // accepts them, or is down and cannot be asked. Blocks for up to the store's time-out.
  virtual std::string ask_why_not_durable() { return {}; }
};

// The URL or a setting in it is wrong, or a file cannot be used. The text names the cause, never a
// password. A server that is down is no such error: the store connects when it can.
class OpenError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A kind of store. All its settings are in its URL, so every command and the library take the same.
// It reads the URL, or throws OpenError, and touches no file and no server until the opener runs.
using Opener = std::function<std::unique_ptr<Backend>()>;
using Driver = Opener (*)(std::string_view url);

// Makes URLs that start with "<scheme>:", or are just the scheme, known. Each optional store calls
// it from a static initializer, so a program has the stores that it links. Returns true.
bool register_driver(std::string_view scheme, Driver driver);
bool has_driver(std::string_view scheme);

void check_url(std::string_view url);
std::unique_ptr<Backend> open_backend(std::string_view url);

// Submits the commands together, and blocks until all have their replies.
std::vector<core::Reply> run_all(core::Store& store, const std::vector<core::Command>& commands);

// A file's path as it stands in an sqlite: URL.
std::string escape_path(std::string_view path);

// The URL without its password and its settings, for logs and messages.
std::string printable_url(std::string_view url);

}  // namespace onceguard::stores
