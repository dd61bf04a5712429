#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "net/endpoint.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace onceguard::net {

// A connection being made. Destroying it gives up, and the callback is then never called.
class Dial {
 public:
  virtual ~Dial() = default;
};

// Gets a stream, or null and the cause. It may destroy the Dial.
using DialCallback = std::function<void(StreamPtr stream, std::string_view cause)>;

// Resolves the name off the loop, tries each address, and shakes hands if `tls` is set, all within
// the time-out. A loop remembers a name's addresses for a few seconds, or until none of them works.
// The callback never runs before this returns. For `offers_http2`, see Stream::offer_http2().
[[nodiscard]] std::unique_ptr<Dial> dial(Loop& loop, const Endpoint& endpoint, TlsContextPtr tls,
                                         Duration timeout, DialCallback callback,
                                         bool offers_http2 = false);

}  // namespace onceguard::net
