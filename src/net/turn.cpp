#include "net/turn.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <functional>

#include "net/buffered_stream.hpp"

namespace onceguard::net {

Turn::Turn(boost::asio::io_context& context) : context_(context) {}

Turn::~Turn() = default;

void Turn::add(Stage stage, BufferedStream& stream) {
  waiting_[stage].emplace_back(&stream);
  if (!scheduled_) schedule();
}

void Turn::schedule() {
  scheduled_ = true;
  asio::post(context_, [this] { run(); });
}

void Turn::run() {
  for (const Stage stage : {handle_input, flush, read}) {
    running_.swap(waiting_[stage]);
    for (const auto& stream : running_) stream->run(stage);
    running_.clear();
  }
  scheduled_ = false;
  if (!std::all_of(waiting_.begin(), waiting_.end(), std::mem_fn(&Streams::empty))) schedule();
}

}  // namespace onceguard::net
