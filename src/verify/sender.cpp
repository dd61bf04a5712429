#include "verify/sender.hpp"

#include <deque>
#include <future>

#include "base/text.hpp"
#include "http/h1/upstream_connection.hpp"

namespace onceguard::verify {

// Lives on the loop's thread, but for its two futures.
class Sender::Volley {
 public:
  Volley(Sender& sender, const Request& request, std::size_t copies)
      : sender_(sender), request_(request), connecting_(copies), waiting_(copies) {
    for (std::size_t at = 0; at < copies; ++at) connect(calls_.emplace_back(*this));
  }
  Volley(const Volley&) = delete;
  Volley& operator=(const Volley&) = delete;
  ~Volley() {
    for (const Call& call : calls_) {
      if (call.channel) call.channel->close();
    }
  }

  std::future<void> sent() { return sent_.get_future(); }
  std::future<void> answered() { return answered_.get_future(); }

  void end_output() {
    for (const Call& call : calls_) {
      if (call.channel && !call.is_over) call.channel->end_output();
    }
  }

  std::vector<Reply> replies() const {
    std::vector<Reply> all;
    all.reserve(calls_.size());
    for (const Call& call : calls_)
      all.push_back(call.is_over ? call.reply : Reply{.failure = "timed out"});
    return all;
  }

 private:
  static constexpr std::size_t longest_head = 64 << 10;
  static constexpr std::size_t most_kept = 1 << 20;

  struct Call final : http::Channel::User {
    explicit Call(Volley& own) : volley(own) {}

    void on_answer_head(http::Head&& head) override {
      reply.answer = {head.status};
      for (const auto& [name, value] : head.headers) reply.answer.headers.emplace_back(name, value);
    }
    void on_answer_body(std::string_view piece) override {
      reply.answer.body += piece.substr(0, most_kept - reply.answer.body.size());
    }
    void on_answer_end() override {
      is_over = true;
      reply.took = Clock::now() - volley.sent_at_;
      if (--volley.waiting_ == 0) volley.answered_.set_value();
    }
    void on_upstream_failure(std::string_view cause) override {
      reply = {.failure = std::string{cause}};
      on_answer_end();
    }

    Volley& volley;
    std::unique_ptr<net::Dial> dial;
    http::ChannelPtr channel;
    Reply reply;
    bool is_over = false;
  };

  void connect(Call& call) {
    call.dial =
        h1::connect(sender_.thread_.loop(), sender_.url_.endpoint, sender_.tls_, sender_.timeout_,
                    longest_head, [this, &call](http::ChannelPtr channel, std::string_view cause) {
                      call.channel = std::move(channel);
                      if (!call.channel) call.on_upstream_failure(cause);
                      if (--connecting_ == 0) write_all();
                    });
  }

  void write_all() {
    sent_at_ = Clock::now();
    for (Call& call : calls_) {
      if (call.channel) write(call);
    }
    sent_.set_value();
  }

  void write(Call& call) {
    const net::Url& url = sender_.url_;
    std::string_view host = url.authority;
    for (const auto& [name, value] : request_.headers) {
      if (iequals(name, "Host")) host = value;
    }
    std::string_view base = url.target;
    if (base.ends_with('/')) base.remove_suffix(1);
    call.channel->begin_head(call, request_.method, concat({base, request_.target}), host);
    for (const auto& [name, value] : request_.headers) {
      if (!iequals(name, "Host")) call.channel->add_header(name, value);
    }
    call.channel->end_head({.content_length = request_.body.size()}, request_.body);
  }

  Sender& sender_;
  const Request& request_;
  std::size_t connecting_;
  std::size_t waiting_;
  std::deque<Call> calls_;
  TimePoint sent_at_;
  std::promise<void> sent_;
  std::promise<void> answered_;
};

std::vector<Reply> Sender::send_at_once(const Request& request, std::size_t copies,
                                        std::optional<HangUp> hang_up) {
  std::optional<Volley> volley;
  std::future<void> sent;
  std::future<void> answered;
  thread_.call([&] {
    sent = volley.emplace(*this, request, copies).sent();
    answered = volley->answered();
  });
  sent.wait();
  if (hang_up) answered.wait_for(hang_up->after);
  if (hang_up && hang_up->listens_on) thread_.call([&] { volley->end_output(); });
  if (!hang_up || hang_up->listens_on) answered.wait_for(timeout_);
  std::vector<Reply> replies;
  thread_.call([&] {
    replies = volley->replies();
    volley.reset();
  });
  return replies;
}

}  // namespace onceguard::verify
