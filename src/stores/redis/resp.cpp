#include "stores/redis/resp.hpp"

#include <hiredis.h>

#include <array>
#include <charconv>
#include <new>

#include "base/text.hpp"

namespace onceguard::stores::redis {
namespace {

using Digits = std::array<char, 24>;

void append_header(std::string& out, char type, std::size_t number) {
  Digits line{type};
  char* end = std::to_chars(&line[1], &line[line.size() - 2], number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  out.append(line.data(), static_cast<std::size_t>(end - line.data()));
}

bool has_type(const redisReply* reply, int type) {
  return reply != nullptr && reply->type == type;
}

}  // namespace

void append_count(std::string& out, std::size_t words) {
  append_header(out, '*', words);
}

void append_word(std::string& out, std::string_view start, std::string_view rest) {
  append_header(out, '$', start.size() + rest.size());
  out.append(start);
  if (!rest.empty()) out.append(rest);
  out.push_back('\r');
  out.push_back('\n');
}

void append_number(std::string& out, std::int64_t number) {
  Digits digits;
  append_word(out, {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

void append_command(std::string& out, std::initializer_list<std::string_view> words) {
  append_count(out, words.size());
  for (const std::string_view word : words) append_word(out, word);
}

bool Value::is_nil() const {
  return has_type(reply_, REDIS_REPLY_NIL);
}

bool Value::is_text() const {
  return has_type(reply_, REDIS_REPLY_STRING);
}

bool Value::is_integer() const {
  return has_type(reply_, REDIS_REPLY_INTEGER);
}

bool Value::is_array() const {
  return has_type(reply_, REDIS_REPLY_ARRAY);
}

bool Value::is_error() const {
  return has_type(reply_, REDIS_REPLY_ERROR);
}

std::string_view Value::text() const {
  return is_text() ? std::string_view{reply_->str, reply_->len} : std::string_view{};
}

std::int64_t Value::integer() const {
  return is_integer() ? reply_->integer : 0;
}

std::size_t Value::size() const {
  return is_array() ? reply_->elements : 0;
}

Value Value::operator[](std::size_t index) const {
  return Value{index < size() ? reply_->element[index] : nullptr};
}

std::string_view Value::error() const {
  if (!is_error()) return {};
  std::string_view whole{reply_->str, reply_->len};
  // Redis 6 puts "@user_script: <line>: -" before an error that a script caught.
  if (whole.starts_with("@user_script")) take_until(whole, '-');
  return whole.substr(0, whole.find(", with args"));
}

std::string_view Value::error_code() const {
  std::string_view rest = error();
  return take_until(rest, ' ');
}

Reader::Reader() : reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc{};
}

void Reader::feed(std::string_view bytes) {
  // A failure stays in the reader, where drain() finds it.
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

bool Reader::drain(const std::function<bool(Value)>& take) {
  for (;;) {
    void* next = nullptr;
    if (redisReaderGetReply(reader_.get(), &next) != REDIS_OK) return false;
    const std::unique_ptr<void, void (*)(void*)> reply{next, freeReplyObject};
    if (!reply || !take(Value{static_cast<const redisReply*>(next)})) return true;
  }
}

std::string_view info_field(std::string_view info, std::string_view name) {
  while (!info.empty()) {
    std::string_view line = take_until(info, '\n');
    if (take_until(line, ':') == name) return take_until(line, '\r');
  }
  return {};
}

}  // namespace onceguard::stores::redis
