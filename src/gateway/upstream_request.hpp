#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "gateway/generation.hpp"
#include "http/channel.hpp"
#include "http/service.hpp"
#include "observe/sighting.hpp"

namespace onceguard::gateway {

// Takes one request to an upstream: it finds a channel, sends the request, and gives the channel
// back. It holds the body until there is a channel.
class UpstreamRequest final : public http::UpstreamStream, private http::Channel::User {
 public:
  // `generation` and `request` must outlive it.
  UpstreamRequest(const std::shared_ptr<Generation>& generation, Budget& budget,
                  http::IncomingStream& client, const http::Head& request);
  ~UpstreamRequest() { cancel(); }

  // Without a body.
  http::RequestView view() const;

  // Whether the budget has room for a body of this size.
  bool may_hold(std::size_t body_size) const { return share_.may_be(counted_head_ + body_size); }
  void reserve_body(std::size_t size) {
    if (size > body_.capacity()) body_.reserve(size);
  }
  void add_body(std::string_view piece);
  void end_body();
  void flush();
  // Tells the upstream that no more will come through a tunnel.
  void end_output();
  bool is_whole() const { return is_whole_; }
  // What has been added and not handed to a channel yet.
  std::string_view held_body() const { return body_; }
  std::size_t backlog() const;

  // Call this before send(). The pool is one of the generation's.
  void go_to(UpstreamPool& pool) { pool_ = &pool; }
  // Call this before the pool goes, once the answer has begun. The channel is then not used again.
  void leave_pool();
  // The request counts against the budget from now on, since no limit on connections covers it.
  void outlive_client();
  // Leaves it to the upstream to answer Expect and Upgrade. Only for a request without a claim.
  void pass_expect_and_upgrade() {
    passes_expect_ = request_.expects_continue;
    passes_upgrade_ = request_.wants_tunnel;
  }

  // Shows it the request's body and the answer. It may be null.
  void set_sighting(std::unique_ptr<observe::Sighting> sighting) {
    sighting_ = std::move(sighting);
  }
  void end_sighting(std::string_view route);

  void send(Handler& handler, Stamp stamp) override;
  http::Delivery delivery() const override;
  bool is_queued() const override { return place_in_queue_ != nullptr; }
  void pause_answer(bool paused) override;
  void cancel() override;

 private:
  // The upstream connection that a client has logged in, and that no other client may use.
  struct Pinned {
    // The pool's. An idle client does not keep it alive.
    std::weak_ptr<Generation> generation;
    const UpstreamPool* pool = nullptr;
    std::size_t target = 0;
    http::ChannelPtr channel;
  };

  void connect(std::optional<std::size_t> failed);
  void take_slot();
  void take_channel();
  UpstreamPool::Sharing sharing() const;
  std::string_view authority() const;
  void count_memory() { share_.set(counted_head_ + backlog()); }
  void reuse(http::ChannelPtr idle);
  void write(http::ChannelPtr channel, bool checks_open = false);
  void give_back();

  void on_answer_head(http::Head&& head) override;
  void on_answer_body(std::string_view piece) override;
  void flush_answer() override { handler_->flush_answer(); }
  void on_upstream_drained() override;
  void on_answer_trailers(http::Head&& trailers) override;
  void on_answer_end() override;
  void on_upstream_failure(std::string_view cause) override;
  void on_stale() override;
  void on_declined(std::string&& body, std::string_view cause) override;
  void log_failure(std::string_view cause) const;

  const std::shared_ptr<Generation>& generation_;
  UpstreamPool* pool_ = nullptr;
  // For the log, once it has left the pool.
  std::string authority_;
  const http::Head& request_;
  std::string peer_address_;
  std::shared_ptr<Pinned> pinned_;
  std::string body_;
  Budget::Share share_;
  std::size_t counted_head_;
  bool is_whole_;
  // body_ keeps what is sent, since the channel may turn out to be stale.
  bool keeps_body_ = false;
  bool passes_expect_ = false;
  bool passes_upgrade_ = false;

  Handler* handler_ = nullptr;
  Stamp stamp_;
  std::unique_ptr<net::Dial> dial_;
  std::size_t targets_tried_ = 0;
  std::size_t target_ = 0;
  int times_declined_ = 0;
  http::ChannelPtr channel_;
  // Holds the channel after a failure, while it finds out whether the request was delivered.
  http::ChannelPtr failed_;
  UpstreamSlots::Place place_in_queue_;
  UpstreamSlots::Slot slot_;
  http::Head answer_;
  std::unique_ptr<observe::Sighting> sighting_;
  std::unique_ptr<http::Head> trailers_;
};

}  // namespace onceguard::gateway
