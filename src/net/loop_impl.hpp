#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <map>
#include <string>
#include <vector>

#include "net/loop.hpp"
#include "net/turn.hpp"

namespace onceguard::net {

namespace asio = boost::asio;
using boost::system::error_code;

// Naming the executor's type spares every operation a type-erased copy of it.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

struct Loop::Impl {
  struct KnownName {
    std::vector<asio::ip::address> addresses;
    TimePoint expires_at;
  };

  void schedule_sweep();
  void sweep();

  // One slot for each Deadline. The times lie together, so that a sweep reads little memory.
  // Declared before the context, whose unrun handlers may own deadlines.
  std::vector<TimePoint> deadline_times;
  std::vector<Deadline*> deadlines;
  std::vector<std::size_t> free_slots;

  std::map<std::string, KnownName> known_names;

  // Only post() and stop() come from other threads, so sockets need no locks.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::steady_timer sweep_timer{context};
  Turn turn{context};
};

}  // namespace onceguard::net
