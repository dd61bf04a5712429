#include "stores/client.hpp"

#include <stdexcept>

#include "base/text.hpp"

namespace onceguard::test {

using core::Command;
using core::Reply;

Command read_of(std::string key) {
  return {.kind = Command::Kind::read, .key = std::move(key)};
}

Command insert_of(std::string key, std::string value, Duration ttl) {
  return {
      .kind = Command::Kind::insert, .key = std::move(key), .value = std::move(value), .ttl = ttl};
}

Command swap_of(std::string key, std::string expected, std::string value, Duration ttl) {
  return {.kind = Command::Kind::swap,
          .key = std::move(key),
          .expected = std::move(expected),
          .value = std::move(value),
          .ttl = ttl};
}

Command increment_of(std::string key, Duration ttl) {
  return {.kind = Command::Kind::increment, .key = std::move(key), .ttl = ttl};
}

std::string status_of(const Reply& reply) {
  if (!reply.failed()) return reply.status == Reply::Status::applied ? "applied" : "found";
  return concat(
      {reply.status == Reply::Status::uncertain ? "uncertain: " : "unavailable: ", reply.error});
}

std::future<Reply> StoreClient::start(Command command) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  backend_->shared().submit(std::move(command),
                            [promise](Reply reply) { promise->set_value(std::move(reply)); });
  return promise->get_future();
}

std::vector<Reply> StoreClient::run_all(std::vector<Command> commands) {
  std::vector<std::future<Reply>> started;
  started.reserve(commands.size());
  for (Command& command : commands) started.push_back(start(std::move(command)));
  std::vector<Reply> replies;
  replies.reserve(started.size());
  for (auto& reply : started) replies.push_back(reply.get());
  return replies;
}

std::string StoreClient::value_of(const std::string& key) {
  const Reply reply = run(read_of(key));
  if (reply.status != Reply::Status::found) throw std::runtime_error(status_of(reply));
  return reply.value;
}

void StoreClient::fill(const std::string& prefix, int count, const std::string& value,
                       Duration ttl) {
  for (int i = 0; i < count;) {
    std::vector<Command> inserts;
    for (; i < count && inserts.size() < 250; ++i) {
      inserts.push_back(insert_of(prefix + std::to_string(i), value, ttl));
    }
    for (const Reply& reply : run_all(std::move(inserts))) {
      if (reply.status != Reply::Status::applied) throw std::runtime_error(status_of(reply));
    }
  }
}

core::ScanPage StoreClient::scan(core::ScanRequest request) {
  const auto promise = std::make_shared<std::promise<core::ScanPage>>();
  backend_->shared().scan(std::move(request),
                          [promise](core::ScanPage page) { promise->set_value(std::move(page)); });
  return promise->get_future().get();
}

std::map<std::string, core::ScanPage::Entry> StoreClient::list(const std::string& prefix,
                                                               std::size_t effort) {
  std::map<std::string, core::ScanPage::Entry> entries;
  core::ScanPage page;
  do {
    page = scan({prefix, page.next, effort});
    if (!page.error.empty()) throw std::runtime_error(page.error);
    for (const auto& entry : page.entries) entries[entry.key] = entry;
  } while (!page.next.empty());
  return entries;
}

std::string open_error_of(const std::string& url) {
  try {
    stores::open_backend(url);
    return "opened";
  } catch (const stores::OpenError& error) {
    return error.what();
  }
}

}  // namespace onceguard::test
