#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "http/head.hpp"
#include "http/streams.hpp"

// Serving requests, in any version of HTTP.
namespace onceguard::http {

// Gets the events of one request, from IncomingStream::attach until its answer ends or is aborted.
class RequestHandler {
 public:
  virtual ~RequestHandler() = default;

  virtual void on_request_body(std::string_view piece) = 0;
  virtual void on_request_end() = 0;
  // All input that has arrived has been delivered, so this is the time to flush.
  virtual void flush_request() {}
  // The client will send no more. It may still be waiting for its answer.
  virtual void on_client_silent() {}
  virtual void on_client_drained() {}
  // The answer has ended or was cut short. The handler must not use the stream in this call.
  virtual void on_answered(int /*status*/) {}
  // The last call. The stream must not be used any more.
  virtual void on_client_gone() = 0;
};

// One request from a client, and the way back for its answer. Ending or aborting the answer
// detaches the handler.
class IncomingStream : public ClientStream {
 public:
  // `headers` must stay valid for as long as the handler lives.
  virtual void attach(std::shared_ptr<RequestHandler> handler, Headers headers) = 0;
  virtual const std::string& peer_address() const = 0;
  virtual bool has_begun_answer() const = 0;
  virtual bool client_has_closed() const = 0;
  // The client must send this many bytes of its body in each body_timeout. The default is one.
  virtual void require_pace(std::size_t bytes) = 0;
  // Back-pressure on the body. What has been read already is still delivered.
  virtual void pause_request(bool paused) = 0;
  // State that is kept for this client's next request. Where one connection carries many callers
  // at once, each stream must have its own.
  virtual std::shared_ptr<void>& session() = 0;
  // Ends a 101. From then on the request's and the answer's bodies are the raw bytes.
  virtual void end_head_and_tunnel() = 0;

  void send_continue() {
    begin_head(100, "Continue");
    end_interim_head();
  }

 protected:
  ~IncomingStream() = default;

  // Sends a whole answer by the methods above.
  void write_answer(const Answer& answer, bool is_to_head) {
    begin_head(answer.status, {});
    for (const auto& [name, value] : answer.headers) add_header(name, value);
    const bool size_is_unknown = answer.body.empty() && (is_to_head || answer.status == 304);
    end_head(size_is_unknown || !answer.trailers.empty() ? std::nullopt
                                                         : std::optional{answer.body.size()});
    send_body(answer.body);
    for (const auto& [name, value] : answer.trailers) add_trailer(name, value);
    end_answer();
  }
};

// Why a connection refuses a request by itself.
enum class Fault {
  malformed,
  head_too_large,
  too_slow,
  too_many_connections,
  too_many_from_address,
  out_of_memory
};

class Service {
 public:
  // Must attach a handler to the stream.
  virtual void serve(IncomingStream& client, Head&& head) = 0;
  // `flaw` says what is malformed. `headers` are empty unless the request's head has been read.
  virtual Answer refusal_for(Fault fault, std::string_view flaw, Headers headers) = 0;
  // Reports the refusal of a request that never had a handler.
  virtual void on_refused(std::string_view /*peer_address*/, const Answer& /*refusal*/) {}

 protected:
  ~Service() = default;
};

struct ServerLimits {
  std::size_t header_size = 64 << 10;
  Duration header_timeout = std::chrono::seconds{10};
  Duration body_timeout = std::chrono::seconds{30};
  Duration idle_timeout = std::chrono::seconds{75};
};

}  // namespace onceguard::http
