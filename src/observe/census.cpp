#include "observe/census.hpp"

#include <algorithm>
#include <tuple>

#include "base/crypto.hpp"
#include "base/reused_buffer.hpp"
#include "http/path.hpp"
#include "observe/path_template.hpp"

namespace onceguard::observe {
namespace {

constexpr std::size_t most_held_bytes = 8 << 20;

thread_local std::string thread_template;

// Empty if the path is too long.
std::string_view template_of(std::string_view target, std::string& out) {
  std::string buffer;
  const std::string_view path =
      http::normalise_path(http::split_target(target).path, http::Separators::plain, buffer);
  return append_template(out, path) ? std::string_view{out} : "";
}

void count_sender(const Reading& reading, Endpoint& endpoint) {
  Counts& counts = endpoint.counts;
  if (++counts.compared == 1) {
    endpoint.shape = reading.shape;
    endpoint.first_caller = reading.caller;
  }
  endpoint.has_other_callers |= reading.caller != endpoint.first_caller;
  counts.page_loads += reading.loads_a_page ? 1 : 0;
  counts.events += reading.is_event ? 1 : 0;
  counts.without_credential += reading.credentials.empty() ? 1 : 0;
  for (const std::string& source : reading.credentials) counts.credentials.add(source, 1);
  const bool has_key = !reading.key_source.empty();
  if (has_key) counts.keys.add(reading.key_source, 1);
  counts.clients.add(reading.client, {1, has_key ? 1U : 0U});
}

bool is_worse(const Endpoint& a, const Endpoint& b) {
  const auto harm = [](const Counts& counts) {
    return std::tuple{counts.let_through(), counts.unclear, counts.repeats, counts.requests};
  };
  if (harm(a.counts) != harm(b.counts)) return harm(a.counts) > harm(b.counts);
  return std::tie(a.name.path, a.name.method, a.name.operation) <
         std::tie(b.name.path, b.name.method, b.name.operation);
}

}  // namespace

bool is_write(std::string_view method) {
  return method == "POST" || method == "PUT" || method == "PATCH" || method == "DELETE";
}

Census::Census() : secret_(combine(0, bytes_of(random_digest()))) {
  budget_.set_limit(most_held_bytes);
}

bool Census::count(std::string_view service, const http::RequestView& request, Cost cost,
                   TimePoint now) {
  const ReusedBuffer buffer{thread_template};
  const std::string_view path = template_of(request.target, *buffer);
  const Hash ticket = ticket_of(request, secret_);
  const std::lock_guard lock{mutex_};
  if (now >= next_second_) start_second(now);
  Endpoint* endpoint = path.empty() ? nullptr : table_.find({service, request.method, path});
  if (endpoint == nullptr) {
    ++other_requests_;
    return false;
  }
  ++endpoint->counts.requests;
  if (!endpoint->ration.admits(ticket, cost) || spent_ > 3 * most_cost_per_second) return false;
  spent_ += cost;
  return true;
}

void Census::start_second(TimePoint now) {
  next_second_ = now + std::chrono::seconds{1};
  spent_ = 0;
  const auto is_crowded = [this] { return table_.size() > EndpointTable::capacity * 3 / 4; };
  if (table_.size() != size_when_folded_) {
    table_.fold(is_crowded() ? EndpointTable::Proof::likely : EndpointTable::Proof::sure);
    if (table_.size() == EndpointTable::capacity) other_requests_ += table_.make_room();
    size_when_folded_ = table_.size();
  }
  std::vector<Ration*> rations;
  rations.reserve(table_.size());
  for (auto& [hash, endpoint] : table_) rations.push_back(&endpoint.ration);
  Ration::share_out(rations);
}

void Census::compare(std::string_view service, const http::RequestView& request,
                     std::string_view route, const Reading& reading, const Result& result) {
  const ReusedBuffer buffer{thread_template};
  NameView name{service, request.method, template_of(request.target, *buffer)};
  const std::lock_guard lock{mutex_};
  Endpoint* endpoint = table_.find(name);
  if (endpoint == nullptr) return;
  if (!http::find_header(request.headers, "Content-Length")) {
    const Cost unpaid = cost_of(reading.body_size) - cost_of(0);
    endpoint->ration.charge(unpaid);
    spent_ += unpaid;
  }
  endpoint->counts.protocol = reading.protocol;
  if (reading.only_reads || !reading.operation.empty()) {
    // Only its body showed what it is.
    endpoint->counts.requests -= std::min<Count>(1, endpoint->counts.requests);
    if (reading.only_reads) return;
    name.operation = reading.operation;
    endpoint = table_.find(name);
    ++(endpoint != nullptr ? endpoint->counts.requests : other_requests_);
    if (endpoint == nullptr) return;
  }
  Counts& counts = endpoint->counts;
  counts.protocol = reading.protocol;
  counts.route = route;
  counts.not_found += result.status == 404 || result.status == 405 ? 1 : 0;
  count_sender(reading, *endpoint);
  if (!repeats_) repeats_.emplace();
  if (repeats_->compare(reading, result, counts) || result.status / 100 != 2) return;
  counts.answers_differ |= endpoint->answer != 0 && endpoint->answer != result.answer;
  endpoint->answer = result.answer;
}

Report Census::report() const {
  std::unique_lock lock{mutex_};
  EndpointTable table = table_;
  Report report{{}, other_requests_};
  lock.unlock();
  table.fold(EndpointTable::Proof::likely);
  for (auto& [hash, endpoint] : table) {
    if (endpoint.is_stray()) {
      report.other_requests += endpoint.counts.requests;
    } else if (endpoint.counts.requests > 0) {
      report.endpoints.push_back(std::move(endpoint));
    }
  }
  std::ranges::sort(report.endpoints, is_worse);
  return report;
}

}  // namespace onceguard::observe
