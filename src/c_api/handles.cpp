#include "c_api/handles.hpp"

#include <utility>
#include <vector>

#include "c_api/logging.hpp"

onceguard_store::onceguard_store(onceguard::c_api::Settings settings)
    : settings_(std::move(settings)) {
  onceguard::c_api::take_over_the_log();
  engine();
}

onceguard_store::Engine& onceguard_store::engine() {
  if (Engine* const known = usable_engine()) return *known;
  const std::lock_guard lock{onceguard::c_api::process_mutex()};
  if (Engine* const known = usable_engine()) return *known;
  auto fresh = std::make_shared<Engine>(settings_);
  if (events_ && !events_->is_inherited()) fresh->watch(events_);
  abandon_engine();
  engine_ = std::move(fresh);
  current_ = engine_.get();
  return *engine_;
}

onceguard_store::Engine* onceguard_store::usable_engine() const {
  Engine* const known = current_;
  return known != nullptr && known->is_usable() ? known : nullptr;
}

void onceguard_store::watch(const onceguard::c_api::QueuePtr& events) {
  const std::lock_guard lock{onceguard::c_api::process_mutex()};
  onceguard::c_api::replace_log_reader(std::exchange(events_, events), events);
  if (Engine* const known = usable_engine()) known->watch(events);
}

bool onceguard_store::flush(onceguard::Duration timeout) const {
  Engine& known = *current_;
  return known.is_inherited() || known.flush(timeout);
}

void onceguard_store::close() {
  Engine* const known = usable_engine();
  if (known != nullptr) known->close(settings_.close_timeout);
  const std::lock_guard lock{onceguard::c_api::process_mutex()};
  if (known == nullptr) abandon_engine();
  onceguard::c_api::replace_log_reader(events_, nullptr);
}

// An inherited or broken engine is never destroyed, since its state cannot be trusted.
void onceguard_store::abandon_engine() {
  static std::vector<std::shared_ptr<Engine>> abandoned;
  if (engine_) abandoned.push_back(std::move(engine_));
}
