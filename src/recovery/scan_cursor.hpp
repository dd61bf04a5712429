#pragma once

#include <string>

#include "core/store.hpp"

namespace onceguard::recovery {

// A place in a scan of a whole store. Processes may share it through a key in that store. Each then
// goes on where any of them stopped, so together they get through the store sooner. For one thread.
class ScanCursor {
 public:
  explicit ScanCursor(core::Store& store) : store_(store) {}

  // Reads the next part of the store. After the last part, or a bad cursor, it starts again.
  // `shared_key` is empty for a scan that has to see every key itself. One step at a time.
  void step(const std::string& shared_key, core::Store::ScanCallback callback);

 private:
  void read_pages(int count, core::ScanPage so_far, core::Store::ScanCallback callback);
  void publish(const std::string& shared_key);

  core::Store& store_;
  std::string cursor_;
  // What the shared key held when this process last read or wrote it.
  std::string shared_;
};

}  // namespace onceguard::recovery
