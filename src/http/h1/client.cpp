#include "http/h1/client.hpp"

#include <algorithm>

#include "http/h1/upstream_connection.hpp"

namespace onceguard::h1 {
namespace {

constexpr std::size_t longest_answer_head = 64 << 10;
constexpr Duration idle_timeout = std::chrono::seconds{4};

}  // namespace

class Client::Call final : private http::Channel::User {
 public:
  Call(Client& client, Request request, Callback callback)
      : client_(client),
        request_(std::move(request)),
        callback_(std::move(callback)),
        deadline_(client.loop_, [this] { end(std::nullopt, "timed out"); }) {}
  ~Call() {
    if (connection_) connection_->close();
  }

  void start(std::list<Call>::iterator place) {
    place_ = place;
    deadline_.set(request_.timeout);
    http::ChannelPtr kept = client_.take_idle(request_);
    may_send_again_ = kept != nullptr;
    kept ? write(std::move(kept)) : connect();
  }

 private:
  void connect() {
    dial_ = h1::connect(client_.loop_, request_.url.endpoint, request_.tls, request_.timeout,
                        longest_answer_head, [this](http::ChannelPtr made, std::string_view cause) {
                          made ? write(std::move(made)) : end(std::nullopt, cause);
                        });
  }

  void write(http::ChannelPtr connection) {
    connection_ = std::move(connection);
    connection_->begin_head(*this, request_.method, request_.url.target, request_.url.authority);
    for (const auto& [name, value] : request_.headers) connection_->add_header(name, value);
    http::Channel::Sending sending;
    if (request_.method != "GET" || !request_.body.empty())
      sending.content_length = request_.body.size();
    connection_->end_head(sending, request_.body);
  }

  void on_answer_head(http::Head&& head) override {
    may_send_again_ = false;
    answer_ = {head.status};
    for (const http::Header& header : head.headers)
      answer_.headers.emplace_back(header.name, header.value);
  }

  void on_answer_body(std::string_view piece) override {
    if (answer_.body.size() + piece.size() > request_.max_answer)
      return end(std::nullopt, "the answer is too large");
    answer_.body += piece;
  }

  void on_answer_end() override {
    if (connection_->is_reusable()) client_.keep_idle(request_, std::move(connection_));
    end(std::move(answer_), {});
  }

  void on_upstream_failure(std::string_view cause) override {
    if (!std::exchange(may_send_again_, false)) return end(std::nullopt, cause);
    connection_.reset();
    connect();
  }

  // Destroys this.
  void end(std::optional<http::Answer> answer, std::string_view cause) {
    const Callback callback = std::move(callback_);
    const std::string kept_cause{cause};
    client_.calls_.erase(place_);
    callback(std::move(answer), kept_cause);
  }

  Client& client_;
  std::list<Call>::iterator place_;
  Request request_;
  Callback callback_;
  net::Deadline deadline_;
  std::unique_ptr<net::Dial> dial_;
  http::ChannelPtr connection_;
  bool may_send_again_ = false;
  http::Answer answer_;
};

Client::Client(net::Loop& loop)
    : loop_(loop), ticker_(loop, [this] {
        while (!idle_.empty() && idle_.front().expires_at <= Clock::now()) idle_.pop_front();
      }) {}

Client::~Client() = default;

void Client::send(Request request, Callback callback) {
  if (!request.url.tls) {
    request.tls = nullptr;
  } else if (!request.tls) {
    if (!system_tls_) system_tls_ = net::make_tls_context(net::TlsClientOptions{});
    request.tls = system_tls_;
  }
  const auto place = calls_.emplace(calls_.end(), *this, std::move(request), std::move(callback));
  place->start(place);
}

http::ChannelPtr Client::take_idle(const Request& request) {
  const auto newest = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle& idle) {
    return idle.endpoint == request.url.endpoint && idle.tls == request.tls;
  });
  if (newest == idle_.rend()) return nullptr;
  http::ChannelPtr connection = std::move(newest->connection);
  idle_.erase(std::next(newest).base());
  return connection->is_open() ? connection : nullptr;
}

void Client::keep_idle(const Request& request, http::ChannelPtr connection) {
  idle_.push_back(
      {request.url.endpoint, request.tls, std::move(connection), Clock::now() + idle_timeout});
}

}  // namespace onceguard::h1
