#pragma once

#include <atomic>
#include <string_view>

#include "net/tls.hpp"
#include "stores/redis/settings.hpp"

namespace onceguard::stores::redis {

// What all connections of a backend share. Thread-safe.
class Deployment {
 public:
  // Throws OpenError if a TLS file cannot be used.
  explicit Deployment(Settings settings);

  const Settings& settings() const { return settings_; }
  const net::TlsContextPtr& tls() const { return tls_; }

  // Why the server that gave this INFO cannot be the store, or empty.
  std::string_view objection_to(std::string_view info) const;
  // The first INFO shows whether any other client is connected.
  void note_greeting(std::string_view info);
  bool was_unshared() const { return was_unshared_; }
  // Warns once, however many connections call it.
  void warn_of_hidden_settings(std::string_view server);

 private:
  Settings settings_;
  net::TlsContextPtr tls_;
  std::atomic_flag was_greeted_;
  std::atomic<bool> was_unshared_{false};
  std::atomic_flag warned_of_hidden_settings_;
};

}  // namespace onceguard::stores::redis
