#pragma once

#include <functional>
#include <memory>

#include "net/endpoint.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace onceguard::net {

// Accepts connections until it is destroyed. Out of file descriptors, it pauses and goes on.
class Listener {
 public:
  // Must pass the descriptor to adopt(), on any loop.
  using Callback = std::function<void(int descriptor)>;

  // Throws std::runtime_error with the cause if it cannot listen.
  Listener(Loop& loop, const Endpoint& endpoint, Callback callback);
  ~Listener();

  // With the port that the system chose, if 0 was asked for.
  Endpoint endpoint() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

// Makes a stream of an accepted connection; with `tls`, it shakes hands first. Null if the
// loop cannot take it.
StreamPtr adopt(Loop& loop, int descriptor, const TlsContextPtr& tls);

}  // namespace onceguard::net
