#pragma once

#include <atomic>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "base/time.hpp"

// The message is a fixed phrase. Whatever varies goes in fields, which every sink escapes.
namespace onceguard::log {

enum class Level { debug, info, warn, error, off };
enum class Format { text, json };

struct Field {
  std::string_view name;
  std::string_view value;
  // In a JSON log, the value is written without quotes.
  bool is_number = false;
};

// Called from any thread, event loops included, so it must not block.
using Sink = std::function<void(Level, std::string_view message, std::span<const Field>)>;

// Call before other threads log. Without a sink, lines go to standard error.
void set_sink(Sink sink);
void set_level(Level level);
bool enabled(Level level);
std::string_view name_of(Level level);

// `message name=value name="quoted value"`, always on one line.
std::string as_text(std::string_view message, std::span<const Field> fields);

[[gnu::cold]] void write(Level level, std::string_view message,
                         std::initializer_list<Field> fields = {});

// Writes the line whatever the level. It is for logs that have a setting of their own.
void write_always(Level level, std::string_view message, std::initializer_list<Field> fields);

inline void info(std::string_view message, std::initializer_list<Field> fields = {}) {
  write(Level::info, message, fields);
}
inline void warn(std::string_view message, std::initializer_list<Field> fields = {}) {
  write(Level::warn, message, fields);
}
inline void error(std::string_view message, std::initializer_list<Field> fields = {}) {
  write(Level::error, message, fields);
}

// Lets a fault that hits every request be logged once a second. Thread-safe.
class Throttle {
 public:
  [[gnu::cold]] bool allows();
  void warn(std::string_view message, std::initializer_list<Field> fields) {
    if (allows()) log::warn(message, fields);
  }

 private:
  std::atomic<TimePoint> next_{TimePoint::min()};
};

}  // namespace onceguard::log
