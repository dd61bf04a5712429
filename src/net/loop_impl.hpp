#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "net/inbox.hpp"
#include "net/loop.hpp"
#include "net/names.hpp"
#include "net/poller.hpp"

namespace onceguard::net {

class BufferedStream;

// A turn runs one stage for all streams, and then the next. That keeps each stage's code in the
// processor's caches, and sends that follow each other wake their receiver only once.
enum Stage { receiving, handling, sending, stage_count };

struct Loop::Impl final : Poller::Watcher {
  using Streams = std::vector<boost::intrusive_ptr<BufferedStream>>;

  Impl();
  ~Impl();

  // Runs the waiting tasks and sends what they write, without a poll. It does nothing unless the
  // last poll is recent, since a connection may have closed meanwhile.
  void run_ahead(const Loop& loop);
  void turn();
  void run_stage(Stage stage);
  void run_tasks();
  void sweep(TimePoint now);
  void on_events(std::uint32_t events) override;

  // One slot for each Deadline. The times have their own array, so that a sweep reads little
  // memory. A negative time is a duration that starts at the next sweep. These and the poller are
  // declared first, since tasks that never ran may own deadlines and streams.
  std::vector<TimePoint> deadline_times;
  std::vector<Deadline*> deadlines;
  std::vector<std::size_t> free_slots;
  TimePoint next_sweep;
  Poller poller;

  std::array<Streams, stage_count> staged;
  Streams running_streams;
  // For Stream::flush_soon_if_quiet: whether to poll again before the sending stage, and whether
  // that poll reported every ready socket.
  bool looks_before_sending = false;
  bool has_seen_all = false;
  // For Stream::gather_input.
  TimePoint gathers_until;
  std::vector<Task> tasks;
  std::vector<Task> running_tasks;

  const std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();
  Names names{inbox};
  std::atomic<bool> stopped{false};
};

}  // namespace onceguard::net
