#include "http/h2/session.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <new>
#include <utility>

#include "base/text.hpp"
#include "http/streams.hpp"

namespace onceguard::h2 {
namespace {

// What the peer may send on one stream while that is paused.
constexpr std::uint32_t stream_window = 256 << 10;
// Always refilled at once, so that a paused stream holds up no other.
constexpr std::int32_t connection_window = 16 << 20;

// A peer that does not read, and keeps causing frames, is dropped at this many.
constexpr std::size_t most_queued_frames = 16 * most_streams;
// Up to this many times the limit, a head is read so that it can be answered with 431.
constexpr std::size_t head_tolerance = 4;

// A loop that answers each frame at once reads and writes two streams at a time, and spends a third
// of its time in the kernel. So a busy connection lets input gather. The wait grows with the open
// streams, whose queue is longer than it anyway, and shrinks when it gathers little.
constexpr std::size_t fewest_streams_to_gather = 16;

std::chrono::microseconds gathering_time(std::size_t heads_read, std::size_t open_streams) {
  return std::chrono::microseconds{
      std::min<std::size_t>({50 * (heads_read - 1), 6 * open_streams, 600})};
}

void require_memory(int result) {
  if (result != 0) throw std::bad_alloc{};
}

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

auto make_options(std::size_t head_limit) {
  constexpr std::size_t frame_size = 16 << 10;
  nghttp2_option* options = nullptr;
  require_memory(nghttp2_option_new(&options));
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  // HTTP/1.1 allows blanks around a value, and proxies pass them on.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
  // ClientConnection limits resets, since nghttp2 takes more streams until its GOAWAY has left.
  nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
  nghttp2_option_set_max_continuations(options, 8 + head_tolerance * head_limit / frame_size);
  return std::unique_ptr<nghttp2_option, decltype(&nghttp2_option_del)>{options,
                                                                        nghttp2_option_del};
}

}  // namespace

thread_local std::vector<Session::Event> Session::events_;
thread_local std::vector<http::Head> Session::received_heads_;
thread_local std::vector<std::shared_ptr<Stream>> Session::departed_;

struct Session::Callbacks {
  static Session& of(void* session) { return *static_cast<Session*>(session); }

  Callbacks() {
    require_memory(nghttp2_session_callbacks_new(&table));
    nghttp2_session_callbacks_set_on_begin_headers_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          return of(self).on_fields_begin(*frame);
        });
    nghttp2_session_callbacks_set_on_header_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                  std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                  std::uint8_t, void* self) {
          return of(self).on_field(frame->hd.stream_id, text_of(name, name_size),
                                   text_of(value, value_size));
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        table, [](nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                  std::size_t size, void* self) {
          of(self).on_data(id, text_of(bytes, size));
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          of(self).on_frame(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_before_frame_send_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          if (frame->hd.type != NGHTTP2_HEADERS) return 0;
          return of(self).on_headers_leaving(frame->hd.stream_id);
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          of(self).on_frame_sent(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        table, [](nghttp2_session*, std::int32_t id, std::uint32_t error_code, void* self) {
          of(self).on_stream_closed(id, error_code);
          return 0;
        });
  }
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() { nghttp2_session_callbacks_del(table); }

  nghttp2_session_callbacks* table = nullptr;
};

Session::Session(Role role, net::StreamPtr socket, std::size_t head_limit)
    : socket_(std::move(socket)),
      session_(nullptr, nghttp2_session_del),
      role_(role),
      head_limit_(head_limit) {
  static const Callbacks callbacks;
  const bool is_server = role == Role::server;
  const auto make = is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  nghttp2_session* made = nullptr;
  require_memory(make(&made, callbacks.table, this, make_options(head_limit).get()));
  session_.reset(made);

  using Setting = nghttp2_settings_entry;
  const std::array settings{
      is_server ? Setting{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams}
                : Setting{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
      Setting{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
      // Without the old tree of priorities, each stream is cheaper and PRIORITY takes no memory.
      Setting{NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}};
  require_memory(nghttp2_submit_settings(get(), 0, settings.data(), settings.size()));
  require_memory(nghttp2_session_set_local_window_size(get(), 0, 0, connection_window));
  socket_->start(*this);
  send_soon();
}

Session::~Session() {
  for (const auto& [id, stream] : streams_) stream->session_ = nullptr;
}

void Session::send_soon() {
  if (!has_ended_) socket_->ask_for_output();
}

void Session::add(std::int32_t id, std::shared_ptr<Stream> stream) {
  stream->session_ = this;
  stream->id_ = id;
  streams_.emplace(id, std::move(stream));
}

std::shared_ptr<Stream> Session::remove(Stream& stream) {
  unsent_bodies_ -= stream.unsent();
  stream.session_ = nullptr;
  const auto found = streams_.find(stream.id());
  std::shared_ptr<Stream> owner = std::move(found->second);
  streams_.erase(found);
  if (step_ != Step::waiting) departed_.push_back(owner);
  return owner;
}

void Session::reset(std::int32_t id, std::uint32_t error_code) {
  require_memory(nghttp2_submit_rst_stream(get(), 0, id, error_code));
  send_soon();
}

Stream* Session::find(std::int32_t id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second.get();
}

std::shared_ptr<Stream> Session::hold(std::int32_t id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second;
}

void Session::on_input() {
  const auto self = shared_from_this();
  const std::string_view input = socket_->input();
  socket_->consume(input.size());
  if (!ignores_input_) read_frames(input);
  if (nghttp2_session_get_outbound_queue_size(get()) > most_queued_frames)
    return on_session_end("the peer does not read", /*is_agreed=*/false);
  send_soon();
  after_input();
}

// All frames are read, then all first heads are delivered, and then the rest in its order. As with
// the loop's stages, that keeps each stage's code in the processor's caches.
void Session::read_frames(std::string_view input) {
  step_ = Step::reading;
  const ssize_t result = nghttp2_session_mem_recv(
      get(), reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  step_ = Step::delivering;
  if (result < 0) {
    ignores_input_ = true;
    nghttp2_session_terminate_session(get(), result == NGHTTP2_ERR_BAD_CLIENT_MAGIC
                                                 ? NGHTTP2_PROTOCOL_ERROR
                                                 : NGHTTP2_ENHANCE_YOUR_CALM);
  }
  if (received_heads_.size() > 1 && streams_.size() >= fewest_streams_to_gather)
    socket_->gather_input(gathering_time(received_heads_.size(), streams_.size()));
  for (const bool is_first_pass : {true, false}) {
    for (const Event& event : events_) {
      if ((event.kind == Event::Kind::first_fields) == is_first_pass) deliver(event);
    }
  }
  for (const Event& event : events_) {
    Stream& stream = *event.stream;
    if (!std::exchange(stream.owes_lull_, false) || stream.session_ == nullptr) continue;
    stream.on_lull();
    stream.refill_window();
  }
  step_ = Step::waiting;
  events_.clear();
  departed_.clear();
  received_heads_.clear();
}

void Session::deliver(const Event& event) {
  Stream& stream = *event.stream;
  if (stream.session_ == nullptr) return;
  stream.owes_lull_ = event.kind != Event::Kind::end;
  switch (event.kind) {
    case Event::Kind::first_fields:
    case Event::Kind::fields:
      return stream.on_fields(event.detail < 0 ? nullptr : &received_heads_[event.detail],
                              event.ends);
    case Event::Kind::data:
      stream.window_used_ += event.piece.size();
      return stream.on_data(event.piece);
    case Event::Kind::end:
      stream.input_has_ended_ = true;
      return stream.on_end();
    case Event::Kind::closed:
      return remove(stream)->on_closed(event.detail, {});
  }
}

int Session::on_fields_begin(const nghttp2_frame& frame) {
  fields_.clear();
  fields_size_ = 0;
  if (frame.hd.type != NGHTTP2_HEADERS || frame.headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
  const std::size_t before = streams_.size();
  on_new_stream(frame.hd.stream_id);
  if (streams_.size() > before) return 0;
  reset(frame.hd.stream_id, NGHTTP2_REFUSED_STREAM);
  return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

int Session::on_field(std::int32_t id, std::string_view name, std::string_view value) {
  fields_size_ += name.size() + value.size() + std::string_view{": \r\n"}.size();
  if (fields_size_ <= head_limit_) fields_.add(name, value);
  if (fields_size_ <= head_tolerance * head_limit_) return 0;
  // One byte of HPACK can stand for 4 KiB, so the rest is skipped unseen.
  reset(id, NGHTTP2_ENHANCE_YOUR_CALM);
  return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

void Session::on_data(std::int32_t id, std::string_view piece) {
  nghttp2_session_consume_connection(get(), piece.size());
  if (Stream* const stream = find(id))
    events_.push_back({.kind = Event::Kind::data, .piece = piece, .stream = stream});
}

void Session::on_frame(const nghttp2_frame& frame) {
  const std::uint8_t type = frame.hd.type;
  if (type == NGHTTP2_SETTINGS && (frame.hd.flags & NGHTTP2_FLAG_ACK) == 0) return on_settings();
  if (type == NGHTTP2_RST_STREAM) return on_peer_reset();
  if (type == NGHTTP2_GOAWAY) error_code_ = frame.goaway.error_code;
  const bool ends = ends_stream(frame);
  if (type != NGHTTP2_HEADERS && !ends) return;
  Stream* const stream = find(frame.hd.stream_id);
  if (stream == nullptr) return;
  if (type == NGHTTP2_HEADERS) {
    const bool is_first = !std::exchange(stream->has_had_fields_, true);
    const bool fits = fields_size_ <= head_limit_;
    events_.push_back({.kind = is_first ? Event::Kind::first_fields : Event::Kind::fields,
                       .ends = ends,
                       .detail = fits ? std::ssize(received_heads_) : -1,
                       .stream = stream});
    if (fits) received_heads_.push_back(fields_.to_head());
    fields_.clear();
  }
  if (ends) events_.push_back({.kind = Event::Kind::end, .stream = stream});
}

int Session::on_headers_leaving(std::int32_t id) {
  // The stream may be closed before the frame has been written.
  leaving_stream_ = hold(id);
  if (!leaving_stream_) return NGHTTP2_ERR_CANCEL;
  Stream& stream = *leaving_stream_;
  leaving_block_ = (stream.heads_.empty() ? stream.trailers_ : stream.heads_).take();
  stream.on_head_leaving();
  return 0;
}

void Session::on_frame_sent(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_GOAWAY) error_code_ = frame.goaway.error_code;
  // After an early answer, the client is told to keep the rest of its request.
  if (role_ == Role::server && ends_stream(frame) &&
      nghttp2_session_get_stream_remote_close(get(), frame.hd.stream_id) == 0) {
    reset(frame.hd.stream_id, NGHTTP2_NO_ERROR);
  }
}

void Session::on_stream_closed(std::int32_t id, std::uint32_t error_code) {
  Stream* const stream = find(id);
  if (stream == nullptr) return;
  // An answer that came before the close still counts. A request is of no more use.
  if (step_ != Step::reading || role_ == Role::server)
    return remove(*stream)->on_closed(error_code, {});
  events_.push_back({.kind = Event::Kind::closed, .detail = error_code, .stream = stream});
}

void Session::on_output_due() {
  const auto self = shared_from_this();
  if (!has_ended_) before_output();
  if (has_ended_) return;
  write_frames();
  for (const std::int32_t id : std::exchange(drained_, {})) {
    if (const auto stream = hold(id)) stream->on_drained();
  }
  if (has_ended_) return;
  if (nghttp2_session_want_read(get()) != 0 || nghttp2_session_want_write(get()) != 0)
    return after_output();
  on_session_end(concat({"GOAWAY with ", nghttp2_http2_strerror(error_code_)}), /*is_agreed=*/true);
}

// Frames stay with nghttp2 while the socket is full, where a reset can still drop them.
void Session::write_frames() {
  for (bool has_more = true; has_more && socket_->unsent() == 0; socket_->flush()) {
    std::string& out = socket_->output();
    while (has_more && out.size() < http::congestion_threshold) {
      const std::uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(get(), &bytes);
      if (size < 0)
        return on_session_end(nghttp2_strerror(static_cast<int>(size)), /*is_agreed=*/false);
      has_more = size > 0;
      if (leaving_stream_) {
        append_extended_frame(out, text_of(bytes, size), leaving_block_);
        leaving_stream_.reset();
      } else if (has_more) {
        out += text_of(bytes, size);
      }
    }
  }
}

void Session::on_input_end() {
  on_failure("the connection was closed");
}

void Session::on_failure(std::string_view cause) {
  const auto self = shared_from_this();
  if (error_code_ == NGHTTP2_NO_ERROR) return on_session_end(cause, /*is_agreed=*/false);
  on_session_end(concat({cause, " after GOAWAY with ", nghttp2_http2_strerror(error_code_)}),
                 /*is_agreed=*/false);
}

void Session::end_streams(std::string_view cause) {
  has_ended_ = ignores_input_ = true;
  while (!streams_.empty()) remove(*streams_.begin()->second)->on_closed(NGHTTP2_CANCEL, cause);
}

}  // namespace onceguard::h2
