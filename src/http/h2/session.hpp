#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "http/h2/fields.hpp"
#include "http/h2/stream.hpp"
#include "net/stream.hpp"

namespace onceguard::h2 {

// The most streams that one connection carries at once, in either direction.
inline constexpr std::size_t most_streams = 256;

// Drives nghttp2 on one socket, for either end, and hands each frame to its stream. What the
// streams submit in one turn of the loop leaves in one write. It must be owned by a shared_ptr.
class Session : public std::enable_shared_from_this<Session>, private net::Stream::Handler {
 public:
  virtual ~Session();

  nghttp2_session* get() const { return session_.get(); }
  void send_soon();
  void add(std::int32_t id, std::shared_ptr<Stream> stream);
  // The stream gets no more calls from the session. Returns the session's hold on it.
  std::shared_ptr<Stream> remove(Stream& stream);
  void reset(std::int32_t id, std::uint32_t error_code);

 protected:
  enum class Role { server, client };
  using Streams = boost::unordered_flat_map<std::int32_t, std::shared_ptr<Stream>>;

  Session(Role role, net::StreamPtr socket, std::size_t head_limit);

  // The peer opens a stream. It is refused unless this adds it.
  virtual void on_new_stream(std::int32_t /*id*/) {}
  virtual void on_settings() {}
  virtual void on_peer_reset() {}
  virtual void after_input() {}
  virtual void before_output() {}
  virtual void after_output() = 0;
  // The socket is broken or closed, or both ends have agreed that nothing more will come.
  virtual void on_session_end(std::string_view cause, bool is_agreed) = 0;

  // Takes what the socket has read already.
  void on_input() override;
  // Closes each stream. No more frames are read or written.
  void end_streams(std::string_view cause);
  bool has_ended() const { return has_ended_; }
  const Streams& streams() const { return streams_; }
  // What the streams hold of bodies that have not gone yet.
  std::size_t unsent_bodies() const { return unsent_bodies_; }

  // Null once it has been closed.
  net::StreamPtr socket_;

 private:
  friend class Stream;
  struct Callbacks;

  enum class Step { waiting, reading, delivering };

  // What nghttp2 has read for a stream.
  struct Event {
    enum class Kind { first_fields, fields, data, end, closed };

    Kind kind;
    bool ends = false;
    // For fields, the index in received_heads_, or -1 if they were too large. For a close, its
    // code.
    std::int64_t detail = 0;
    std::string_view piece;
    Stream* stream = nullptr;
  };

  void on_input_end() override;
  void on_drained() override { send_soon(); }
  void on_output_due() override;
  void on_failure(std::string_view cause) override;

  int on_fields_begin(const nghttp2_frame& frame);
  int on_field(std::int32_t id, std::string_view name, std::string_view value);
  void on_data(std::int32_t id, std::string_view piece);
  void on_frame(const nghttp2_frame& frame);
  int on_headers_leaving(std::int32_t id);
  void on_frame_sent(const nghttp2_frame& frame);
  void on_stream_closed(std::int32_t id, std::uint32_t error_code);

  void read_frames(std::string_view input);
  void deliver(const Event& event);
  void write_frames();
  Stream* find(std::int32_t id) const;
  // For a call that may remove the stream.
  std::shared_ptr<Stream> hold(std::int32_t id) const;

  // These last only for one read, so a thread's sessions share them.
  static thread_local std::vector<Event> events_;
  static thread_local std::vector<http::Head> received_heads_;
  // Streams that have left during the read. Events may still point to them.
  static thread_local std::vector<std::shared_ptr<Stream>> departed_;

  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_;
  Role role_;
  std::size_t head_limit_;
  Streams streams_;
  // The header block that is being read, and its size as HTTP/1.1 would write it.
  Fields fields_;
  std::size_t fields_size_ = 0;
  // The rest of the block of the HEADERS frame that nghttp2 is handing over.
  std::string_view leaving_block_;
  std::shared_ptr<Stream> leaving_stream_;
  // The streams that are owed on_drained() after this write.
  std::vector<std::int32_t> drained_;
  std::size_t unsent_bodies_ = 0;
  // The error in a GOAWAY of either end.
  std::uint32_t error_code_ = NGHTTP2_NO_ERROR;
  Step step_ = Step::waiting;
  bool ignores_input_ = false;
  bool has_ended_ = false;
};

}  // namespace onceguard::h2
