// Input: the frames of a connection, after its first settings. They are read as a client's and as
// an upstream's, a few bytes at a time.
#include <array>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "fuzz.hpp"
#include "http/h2/server.hpp"
#include "http/h2/upstream_connection.hpp"
#include "http/syntax.hpp"

using namespace onceguard;
using namespace std::literals;

namespace {

constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr std::string_view no_settings = "\0\0\0\4\0\0\0\0\0"sv;
constexpr std::size_t head_limit = 512;

// Takes all output at once, and stays in place when it is closed.
class FakeSocket final : public net::Stream {
 public:
  void feed(std::string_view bytes) {
    input_ += bytes;
    if (handler_ != nullptr) handler_->on_input();
    while (handler_ != nullptr && std::exchange(output_is_due_, false)) handler_->on_output_due();
  }
  void feed_to_the_end(std::string_view bytes) {
    const std::size_t step = 1 + bytes.size() % 61;
    for (std::size_t at = 0; at < bytes.size(); at += step) feed(bytes.substr(at, step));
    if (handler_ != nullptr) handler_->on_input_end();
  }

  void start(Handler& handler) override { handler_ = &handler; }
  std::string_view input() const override { return std::string_view{input_}.substr(consumed_); }
  void consume(std::size_t size) override { consumed_ += size; }
  void pause_input() override {}
  void resume_input() override {}
  void gather_input(std::chrono::microseconds /*time*/) override {}
  void flush() override { output_.clear(); }
  void flush_soon() override { flush(); }
  void flush_soon_if_quiet() override { flush(); }
  void ask_for_output() override { output_is_due_ = true; }
  std::size_t unsent() const override { return 0; }
  std::uint64_t sent() const override { return 0; }
  std::uint64_t taken() override { return 0; }
  Fate fate_of_output(std::uint64_t /*from*/) override { return Fate::may_have_been_read; }
  void reset_on_close() override {}
  void end_output() override {}
  bool is_quiet() override { return true; }
  bool seems_quiet() override { return true; }
  bool peer_has_closed() override { return false; }
  std::string peer_address() const override { return "192.0.2.1"; }

 private:
  void close() override { handler_ = nullptr; }

  Handler* handler_ = nullptr;
  std::string input_;
  std::size_t consumed_ = 0;
  bool output_is_due_ = false;
};

void require_fit_for_http1(const http::Head& head) {
  for (const http::Header& header : head.headers) {
    require(http::can_be_sent(header) && header.value == trim(header.value),
            "HTTP/1.1 can carry each header as it is");
    require(!iequals(header.name, "Transfer-Encoding"), "no header changes the framing");
  }
}

// Sends the request's body back as it comes.
class Echo final : public http::RequestHandler {
 public:
  Echo(http::IncomingStream& client, http::Head&& head) : client_(&client), head_(std::move(head)) {
    client.begin_head(200, {});
    client.end_head(std::nullopt);
  }
  ~Echo() override { require(client_ == nullptr, "each request ends, or its client goes"); }

  void on_request_body(std::string_view piece) override {
    size_ += piece.size();
    require(head_.has_body && size_ <= head_.content_length.value_or(size_), "no body is too long");
    client_->send_body(piece);
  }
  void flush_request() override {
    client_->flush();
    client_->pause_request(client_->has_backlog());
  }
  void on_client_drained() override { client_->pause_request(false); }
  void on_request_end() override {
    require(size_ == head_.content_length.value_or(size_), "no body is too short");
    client_->add_trailer("size", std::to_string(size_));
    std::exchange(client_, nullptr)->end_answer();
  }
  void on_client_gone() override { client_ = nullptr; }

 private:
  http::IncomingStream* client_;
  http::Head head_;
  std::uint64_t size_ = 0;
};

struct EchoService final : http::Service {
  void serve(http::IncomingStream& client, http::Head&& head) override {
    require_fit_for_http1(head);
    const auto count = [&head](std::string_view name) {
      return std::ranges::count_if(head.headers, [=](auto one) { return iequals(one.name, name); });
    };
    require(count("Host") == 1 && count("Cookie") <= 1,
            "there is one Host, and one Cookie at most");
    require(http::is_http_token(head.method) &&
                (head.target.starts_with('/') || head.target == "*") &&
                head.target.find_first_of(" \t\r\n#\0"sv) == std::string_view::npos,
            "HTTP/1.1 can carry the method and the target");
    client.attach(std::make_shared<Echo>(client, std::move(head)), {});
  }
  http::Answer refusal_for(http::Fault /*fault*/, std::string_view flaw,
                           http::Headers /*headers*/) override {
    return {.status = 400, .body = std::string{flaw}};
  }
};

struct Caller final : http::Channel::User {
  void on_answer_head(http::Head&& head) override {
    require_fit_for_http1(head);
    require(last_calls == 0 && status < 200 && head.status >= 100, "one final head comes");
    status = head.status;
  }
  void on_answer_trailers(http::Head&& trailers) override { require_fit_for_http1(trailers); }
  void on_answer_body(std::string_view /*piece*/) override {
    require(last_calls == 0 && status >= 200, "a body follows its head");
  }
  void on_answer_end() override {
    require(status >= 200, "an answer has a final head");
    ++last_calls;
  }
  void on_upstream_failure(std::string_view /*cause*/) override { ++last_calls; }
  void on_declined(std::string&& body, std::string_view /*cause*/) override {
    require(status == 0 && body == "tea", "only an unanswered request is declined, and whole");
    ++last_calls;
  }

  int status = 0;
  int last_calls = 0;
};

void read_as_server(std::string_view input) {
  FakeSocket socket;
  net::Loop loop;
  Budget budget;
  EchoService service;
  h1::Server server{loop, service, budget};
  const h2::Server http2{server};
  server.set_limits({.header_size = head_limit});
  server.add(net::StreamPtr{&socket}, nullptr);
  socket.feed(concat({preface, no_settings}));
  socket.feed_to_the_end(input);
  require(budget.used() == 0, "a closed connection holds no memory");
}

void read_as_client(std::string_view input) {
  FakeSocket socket;
  net::Loop loop;
  const auto connection = std::make_shared<h2::UpstreamConnection>(
      loop, net::StreamPtr{&socket}, h2::Connector::Options{.head_limit = head_limit},
      [](std::string_view /*cause*/) {});
  socket.feed(no_settings);
  std::array<Caller, 3> callers;
  for (Caller& caller : callers) {
    const http::ChannelPtr channel = connection->make_channel();
    channel->begin_head(caller, &caller == &callers[1] ? "HEAD" : "POST", "/", "shop");
    channel->end_head({.is_whole = &caller != &callers[2]}, "tea");
  }
  socket.feed({});
  socket.feed_to_the_end(input);
  for (const Caller& caller : callers) require(caller.last_calls == 1, "each request ends once");
}

}  // namespace

void check_input(std::string_view input) {
  read_as_server(input);
  read_as_client(input);
}
