#pragma once

#include <amqp.h>

#include <cstdint>
#include <memory>
#include <string>

// As much of librabbitmq as the example needs: one durable queue, one message at a time. Every
// failure is a std::runtime_error.
class Queue {
 public:
  struct Message {
    std::uint64_t tag;
    std::string id;
    std::string body;
  };

  Queue(std::string url, std::string name);

  // Returns once the broker has the message.
  void publish(const std::string& id, const std::string& body);
  // The messages that no consumer holds.
  std::uint32_t waiting();

  void subscribe();
  Message next();
  void ack(const Message& message);
  void reject(const Message& message, bool requeue);

 private:
  void check_reply(const char* step);

  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t)> connection_;
  std::string name_;
};
