#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/store.hpp"
#include "stores/backend.hpp"

namespace onceguard::test {

inline constexpr Duration an_hour = std::chrono::hours{1};

core::Command read_of(std::string key);
core::Command insert_of(std::string key, std::string value, Duration ttl = an_hour);
core::Command swap_of(std::string key, std::string expected, std::string value,
                      Duration ttl = an_hour);
core::Command increment_of(std::string key, Duration ttl = an_hour);

// "applied", "found", "unavailable: <cause>" or "uncertain: <cause>".
std::string status_of(const core::Reply& reply);

// An open store, with calls that wait for their answers.
class StoreClient {
 public:
  explicit StoreClient(const std::string& url) : backend_(stores::open_backend(url)) {}

  stores::Backend& backend() { return *backend_; }

  std::future<core::Reply> start(core::Command command);
  core::Reply run(core::Command command) { return start(std::move(command)).get(); }
  // All are submitted before the first is awaited.
  std::vector<core::Reply> run_all(std::vector<core::Command> commands);

  // These three throw if the store fails.
  std::string value_of(const std::string& key);
  // Inserts "<prefix>0", "<prefix>1" and so on, a few hundred at a time.
  void fill(const std::string& prefix, int count, const std::string& value, Duration ttl = an_hour);
  std::map<std::string, core::ScanPage::Entry> list(const std::string& prefix,
                                                    std::size_t effort = 1000);

  core::ScanPage scan(core::ScanRequest request);

 private:
  std::unique_ptr<stores::Backend> backend_;
};

// The text of the OpenError that opening the URL throws, or "opened".
std::string open_error_of(const std::string& url);

}  // namespace onceguard::test
