#include "net/dial.hpp"

#include <utility>

#include "base/text.hpp"
#include "net/buffered_stream.hpp"

namespace onceguard::net {
namespace {

class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(Loop& loop, Endpoint endpoint, TlsContextPtr tls, Duration timeout, DialCallback callback,
          bool offers_http2)
      : loop_(loop),
        endpoint_(std::move(endpoint)),
        tls_(std::move(tls)),
        callback_(std::move(callback)),
        offers_http2_(offers_http2),
        give_up_at_(Clock::now() + timeout),
        deadline_(loop, [this] { shared_from_this()->try_next("timed out connecting"); }) {
    deadline_.set(timeout);
  }

  void start() {
    loop_.impl().names.resolve(endpoint_, [weak = weak_from_this()](const Resolved& resolved) {
      if (const auto self = weak.lock()) self->on_resolved(resolved);
    });
  }

 private:
  void on_resolved(const Resolved& resolved) {
    if (failed_) return;
    addresses_ = resolved.addresses;
    try_next(concat({"cannot resolve the name: ", resolved.error}));
  }

  // `cause` is why the last try failed.
  void try_next(std::string cause) {
    stream_.reset();
    while (tried_ < addresses_.size()) {
      // Each address gets a share of the time, so that a silent one leaves time for the others.
      const auto addresses_left = static_cast<int>(addresses_.size() - tried_);
      deadline_.set(std::chrono::ceil<Duration>(give_up_at_ - Clock::now()) / addresses_left);
      cause = connect_to(addresses_[tried_++]);
      if (stream_) return;
    }
    fail(std::move(cause));
  }

  // Returns the cause if it fails at once.
  std::string connect_to(Address& address) {
    Descriptor connecting{
        socket(address.bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!connecting ||
        (connect(connecting.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)) {
      return error_text();
    }
    stream_ = make_stream(loop_.impl(), std::move(connecting), tls_, endpoint_.host.c_str(),
                          [this](std::string_view cause) { shared_from_this()->on_open(cause); });
    if (!stream_) return error_text();
    if (offers_http2_) stream_->offer_http2();
    return {};
  }

  void on_open(std::string_view cause) {
    if (cause.starts_with("TLS")) return fail(std::string{cause});
    if (!cause.empty()) return try_next(std::string{cause});
    deadline_.clear();
    std::exchange(callback_, nullptr)(std::move(stream_), {});
  }

  // The callback comes later, since dial() may not have returned yet.
  void fail(std::string cause) {
    deadline_.clear();
    stream_.reset();
    loop_.impl().names.forget(endpoint_);
    failed_ = true;
    loop_.post([weak = weak_from_this(), cause = std::move(cause)] {
      if (const auto self = weak.lock()) std::exchange(self->callback_, nullptr)(nullptr, cause);
    });
  }

  Loop& loop_;
  Endpoint endpoint_;
  TlsContextPtr tls_;
  DialCallback callback_;
  bool offers_http2_;
  std::vector<Address> addresses_;
  std::size_t tried_ = 0;
  bool failed_ = false;
  StreamPtr stream_;
  TimePoint give_up_at_;
  Deadline deadline_;
};

struct AttemptOwner final : Dial {
  std::shared_ptr<Attempt> attempt;
};

}  // namespace

std::unique_ptr<Dial> dial(Loop& loop, const Endpoint& endpoint, TlsContextPtr tls,
                           Duration timeout, DialCallback callback, bool offers_http2) {
  auto owner = std::make_unique<AttemptOwner>();
  owner->attempt = std::make_shared<Attempt>(loop, endpoint, std::move(tls), timeout,
                                             std::move(callback), offers_http2);
  owner->attempt->start();
  return owner;
}

}  // namespace onceguard::net
