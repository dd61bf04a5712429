#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace onceguard::test {

// A redis-server on a loopback port, listening when the constructor returns. It saves nothing
// unless the options say so. $ONCEGUARD_REDIS_SERVER names another program to run, such as Valkey.
class RedisServer {
 public:
  // Options are lines of redis.conf. With a "sentinel ..." line, the server is a sentinel.
  explicit RedisServer(const std::vector<std::string>& options = {});

  std::uint16_t port() const { return port_; }
  // "127.0.0.1:<port>"
  std::string address() const;
  std::string url() const;

  // What redis-cli prints for these arguments, without its last line break.
  std::string cli(const std::vector<std::string>& arguments) const;

  // Like kill -9.
  void kill();
  // Starts it again on the same port and files.
  void start();
  // A frozen server keeps its connections and answers nothing.
  void freeze() const;
  void thaw() const;

 private:
  TempDir dir_;
  std::uint16_t port_ = free_port();
  bool sentinel_ = false;
  std::unique_ptr<Process> process_;
};

}  // namespace onceguard::test
