#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <array>
#include <vector>

namespace onceguard::net {

class BufferedStream;

// Does the streams' work of one loop turn stage by stage, rather than stream by stream. Like work
// then finds its code in the processor's caches, and sends that follow each other wake their
// receiver once.
class Turn {
 public:
  enum Stage { handle_input, flush, read, stage_count };

  explicit Turn(boost::asio::io_context& context);
  ~Turn();

  void add(Stage stage, BufferedStream& stream);

 private:
  using Streams = std::vector<boost::intrusive_ptr<BufferedStream>>;

  void schedule();
  void run();

  boost::asio::io_context& context_;
  std::array<Streams, stage_count> waiting_;
  Streams running_;
  bool scheduled_ = false;
};

}  // namespace onceguard::net
