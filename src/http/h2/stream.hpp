#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "http/h2/header_blocks.hpp"
#include "http/head.hpp"

namespace onceguard::h2 {

class Session;

// What the streams of a server and of a client have in common: the body that goes out as the peer's
// window allows, and the window that the peer gets for its own.
class Stream {
 public:
  virtual ~Stream() = default;

  std::int32_t id() const { return id_; }

 protected:
  friend class Session;

  // A head or the trailers. `head` is null if they are over the limit. on_end() follows if
  // `ends`.
  virtual void on_fields(http::Head* head, bool ends) = 0;
  virtual void on_data(std::string_view piece) = 0;
  virtual void on_end() = 0;
  // All input that has arrived has been delivered, and the end was not in it.
  virtual void on_lull() = 0;
  // From now on the peer may have the head.
  virtual void on_head_leaving() {}
  // All of the body that was there at watch_drain() has gone.
  virtual void on_drained() = 0;
  // The last call: the stream has been reset or has ended, or its session has.
  virtual void on_closed(std::uint32_t error_code, std::string_view cause) = 0;

  static nghttp2_nv pair_of(std::string_view name, std::string_view value);
  // The source of the body, for nghttp2.
  static const nghttp2_data_provider* body_source();

  void adopt_body(std::string body);
  void append_body(std::string_view piece);
  // Lets nghttp2 take what there is.
  void offer_body();
  void watch_drain() { owes_drained_ = unsent() > 0; }
  std::size_t unsent() const { return body_.size() - body_taken_; }

  // While it is paused, the peer's window is not refilled.
  void pause_input(bool paused);
  bool is_paused() const { return is_paused_; }

  // Null unless the stream is in a session.
  Session* session_ = nullptr;
  std::int32_t id_ = 0;
  std::string body_;
  bool body_is_whole_ = false;
  // Whether body_ still begins with the body's first byte. That ends once much has gone.
  bool keeps_body_ = false;
  // nghttp2 is given only :method or :status. The session adds the rest as each frame leaves.
  HeaderBlocks heads_;
  HeaderBlocks trailers_;
  // All bytes of the body that have gone.
  std::uint64_t body_progress_ = 0;
  bool input_has_ended_ = false;

 private:
  ssize_t take_body(std::span<std::uint8_t> space, std::uint32_t& flags);
  void forget_sent_body();
  void refill_window();

  std::size_t body_taken_ = 0;
  // What has been delivered, and not yet added to the peer's window again.
  std::size_t window_used_ = 0;
  bool is_deferred_ = false;
  bool is_paused_ = false;
  bool owes_drained_ = false;
  bool owes_lull_ = false;
  bool has_had_fields_ = false;
};

}  // namespace onceguard::h2
