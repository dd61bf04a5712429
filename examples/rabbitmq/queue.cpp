#include "queue.hpp"

#include <amqp_tcp_socket.h>

#include <stdexcept>
#include <utility>

namespace {

constexpr amqp_channel_t channel = 1;

void check(int status, const char* step) {
  if (status == AMQP_STATUS_OK) return;
  throw std::runtime_error(std::string{step}.append(": ").append(amqp_error_string2(status)));
}

void check(const amqp_rpc_reply_t& reply, const char* step) {
  if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
  if (reply.reply_type == AMQP_RESPONSE_LIBRARY_EXCEPTION) check(reply.library_error, step);
  throw std::runtime_error(std::string{step}.append(": refused by the broker"));
}

amqp_bytes_t bytes_of(const std::string& text) {
  return {text.size(), const_cast<char*>(text.data())};
}

std::string text_of(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

}  // namespace

Queue::Queue(std::string url, std::string name)
    : connection_(amqp_new_connection(), amqp_destroy_connection), name_(std::move(name)) {
  amqp_connection_info broker{};
  check(amqp_parse_url(url.data(), &broker), "reading the URL");
  if (broker.ssl != 0) throw std::runtime_error("this example does not speak amqps");
  check(amqp_socket_open(amqp_tcp_socket_new(connection_.get()), broker.host, broker.port),
        "connecting");
  check(amqp_login(connection_.get(), broker.vhost, 0, AMQP_DEFAULT_FRAME_SIZE, /*heartbeat=*/0,
                   AMQP_SASL_METHOD_PLAIN, broker.user, broker.password),
        "logging in");
  amqp_channel_open(connection_.get(), channel);
  check_reply("opening a channel");
  waiting();
}

void Queue::check_reply(const char* step) {
  check(amqp_get_rpc_reply(connection_.get()), step);
}

std::uint32_t Queue::waiting() {
  const auto* declared =
      amqp_queue_declare(connection_.get(), channel, bytes_of(name_), /*passive=*/0, /*durable=*/1,
                         /*exclusive=*/0, /*auto_delete=*/0, amqp_empty_table);
  check_reply("declaring the queue");
  return declared->message_count;
}

void Queue::publish(const std::string& id, const std::string& body) {
  amqp_tx_select(connection_.get(), channel);
  check_reply("starting a transaction");
  amqp_basic_properties_t properties{};
  properties._flags = AMQP_BASIC_MESSAGE_ID_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG;
  properties.message_id = bytes_of(id);
  properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
  check(amqp_basic_publish(connection_.get(), channel, amqp_empty_bytes, bytes_of(name_), 0, 0,
                           &properties, bytes_of(body)),
        "publishing");
  amqp_tx_commit(connection_.get(), channel);
  check_reply("committing");
}

void Queue::subscribe() {
  amqp_basic_qos(connection_.get(), channel, 0, /*prefetch_count=*/1, 0);
  check_reply("setting the prefetch count");
  amqp_basic_consume(connection_.get(), channel, bytes_of(name_), amqp_empty_bytes, 0,
                     /*no_ack=*/0, 0, amqp_empty_table);
  check_reply("subscribing");
}

Queue::Message Queue::next() {
  amqp_maybe_release_buffers(connection_.get());
  amqp_envelope_t envelope;
  check(amqp_consume_message(connection_.get(), &envelope, nullptr, 0), "receiving");
  const amqp_basic_properties_t& properties = envelope.message.properties;
  const bool has_id = (properties._flags & AMQP_BASIC_MESSAGE_ID_FLAG) != 0;
  Message message{envelope.delivery_tag, has_id ? text_of(properties.message_id) : "",
                  text_of(envelope.message.body)};
  amqp_destroy_envelope(&envelope);
  return message;
}

void Queue::ack(const Message& message) {
  check(amqp_basic_ack(connection_.get(), channel, message.tag, 0), "acknowledging");
}

void Queue::reject(const Message& message, bool requeue) {
  check(amqp_basic_reject(connection_.get(), channel, message.tag, requeue ? 1 : 0), "rejecting");
}
