#include "c_api/logging.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::c_api {
namespace {

struct Readers {
  const Birth birth;
  std::mutex mutex;
  std::vector<QueuePtr> queues;
};

// A forked child makes its own, and leaves its parent's alone.
std::atomic<Readers*> readers{nullptr};

AnswerPtr log_event(std::string_view level, const std::string& line) {
  auto event = std::make_unique<Answer>();
  event->set(ONCEGUARD_LOG,
             {.json = formats::JsonObject{}.text("level", level).text("message", line).str(),
              .code = std::string{level},
              .detail = line});
  return event;
}

bool send_to_a_reader(std::string_view level, const std::string& line) {
  Readers* const own = readers;
  if (own == nullptr || own->birth.is_inherited()) return false;
  const std::lock_guard lock{own->mutex};
  return std::any_of(own->queues.rbegin(), own->queues.rend(), [&](const QueuePtr& queue) {
    return queue->push_log_line(log_event(level, line));
  });
}

void write_log_line(log::Level level, std::string_view message,
                    std::span<const log::Field> fields) {
  const std::string line = log::as_text(message, fields);
  if (send_to_a_reader(log::name_of(level), line)) return;
  const std::string whole = concat({"onceguard: ", log::name_of(level), ": ", line, "\n"});
  const NoSigpipe quiet;
  std::ignore = ::write(STDERR_FILENO, whole.data(), whole.size());
}

}  // namespace

void take_over_the_log() {
  static std::once_flag once;
  std::call_once(once, [] { log::set_sink(write_log_line); });
}

void replace_log_reader(const QueuePtr& old_reader, const QueuePtr& new_reader) {
  if (readers == nullptr || readers.load()->birth.is_inherited()) readers = new Readers;
  Readers& own = *readers;
  const std::lock_guard lock{own.mutex};
  const auto found = std::ranges::find(own.queues, old_reader);
  if (found != own.queues.end()) own.queues.erase(found);
  if (new_reader) own.queues.push_back(new_reader);
}

}  // namespace onceguard::c_api
