#include "support/redis_server.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "base/text.hpp"

namespace onceguard::test {
namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

}  // namespace

RedisServer::RedisServer(const std::vector<std::string>& options) {
  std::ofstream config{dir_ / "redis.conf"};
  config << "bind 127.0.0.1\nport " << port_ << "\ndir " << dir_.path() << "\n";
  for (const std::string& line : options) sentinel_ = sentinel_ || line.starts_with("sentinel ");
  if (!sentinel_) config << "save \"\"\nrepl-diskless-sync-delay 0\n";
  for (const std::string& line : options) config << line << "\n";
  config.close();
  start();
}

std::string RedisServer::address() const {
  return concat({"127.0.0.1:", std::to_string(port_)});
}

std::string RedisServer::url() const {
  return concat({"redis://", address()});
}

std::string RedisServer::cli(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command{"redis-cli", "--no-auth-warning", "-p", std::to_string(port_)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const TempDir output;
  Process{command, output / "printed"}.wait();
  std::string printed = contents_of(output / "printed");
  while (printed.ends_with('\n')) printed.pop_back();
  return printed;
}

void RedisServer::kill() {
  process_.reset();
}

void RedisServer::start() {
  const char* chosen = std::getenv("ONCEGUARD_REDIS_SERVER");
  std::vector<std::string> command{chosen != nullptr ? chosen : "redis-server",
                                   dir_ / "redis.conf"};
  if (sentinel_) command.emplace_back("--sentinel");
  process_ = std::make_unique<Process>(command, dir_ / "log");
  if (!eventually([this] { return is_listening(port_); })) {
    throw std::runtime_error(concat({command[0], " did not start: ", contents_of(dir_ / "log")}));
  }
}

void RedisServer::freeze() const {
  process_->signal(SIGSTOP);
}

void RedisServer::thaw() const {
  process_->signal(SIGCONT);
}

}  // namespace onceguard::test
