#include "observe/sighting.hpp"

#include <algorithm>

#include "formats/grpc.hpp"

namespace onceguard::observe {
namespace {

// The sighting and its reading, roughly.
constexpr std::size_t own_size = 1 << 10;
constexpr std::size_t compared_answer_size = 2 << 10;

}  // namespace

std::unique_ptr<Sighting> Sighting::begin(Census& census, std::string_view service,
                                          const http::RequestView& request,
                                          std::optional<std::uint64_t> body_size, TimePoint now) {
  const bool is_too_large = body_size > largest_compared_body;
  const Cost cost = cost_of(is_too_large ? 0 : body_size.value_or(0));
  if (!census.count(service, request, cost, now)) return nullptr;
  auto sighting = std::make_unique<Sighting>(census, service, request, now);
  if (!sighting->share_.may_be(own_size)) return nullptr;
  sighting->share_.set(own_size);
  sighting->lacks_body_ = is_too_large;
  return sighting;
}

Sighting::Sighting(Census& census, std::string_view service, const http::RequestView& request,
                   TimePoint started)
    : census_(census), service_(service), request_(request), share_(census.budget()) {
  result_.started = started;
}

void Sighting::on_request_body(std::string_view piece) {
  const std::size_t size = body_.size() + piece.size();
  lacks_body_ |= size > largest_compared_body || !share_.may_be(own_size + 2 * size);
  if (lacks_body_) {
    std::string{}.swap(body_);
  } else {
    body_ += piece;
  }
  share_.set(own_size + body_.capacity());
}

void Sighting::on_request_end(const policy::Rules& rules) {
  http::RequestView request = request_;
  request.body = body_;
  reading_ = read_request(request, rules, census_.secret());
  // Two uploads that were not read must not pass for one.
  if (lacks_body_ && reading_->key_source.empty()) reading_.reset();
  std::string{}.swap(body_);
  share_.set(own_size);
}

void Sighting::on_answer_head(const http::AnswerHead& head) {
  result_.status = head.status;
  answer_headers_ = head.headers;
  answer_.add_field(http::find_header(head.headers, "Location").value_or(""));
  if (formats::grpc_status_of({head.status, head.headers})) on_answer_trailers({});
}

void Sighting::on_answer_body(std::string_view piece) {
  answer_.add(piece.substr(0, compared_answer_size - std::min(compared_answer_size, answer_size_)));
  answer_size_ += piece.size();
}

void Sighting::on_answer_trailers(http::Headers trailers) {
  result_.status = formats::counted_status_of({result_.status, answer_headers_, {}, trailers});
}

void Sighting::end(std::string_view route, bool was_stopped) {
  if (!reading_) return;
  result_.ended = Clock::now();
  result_.was_stopped = was_stopped;
  result_.answer =
      combine(combine(census_.secret() + result_.status, answer_size_), bytes_of(answer_.finish()));
  census_.compare(service_, request_, route, *reading_, result_);
}

}  // namespace onceguard::observe
