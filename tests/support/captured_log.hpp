#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"

namespace onceguard::test {

// The warnings and errors logged since it was made. Make the first before any thread logs.
class CapturedLog {
 public:
  CapturedLog() {
    const std::lock_guard lock{shared().mutex};
    shared().lines.clear();
  }

  std::size_t count(std::string_view part) const {
    const std::lock_guard lock{shared().mutex};
    return std::ranges::count_if(shared().lines, [part](const std::string& line) {
      return line.find(part) != std::string::npos;
    });
  }

 private:
  struct Lines {
    Lines() {
      log::set_sink([this](log::Level, std::string_view message, auto fields) {
        const std::lock_guard lock{mutex};
        lines.push_back(log::as_text(message, fields));
      });
    }

    std::mutex mutex;
    std::vector<std::string> lines;
  };

  static Lines& shared() {
    static Lines lines;
    return lines;
  }
};

}  // namespace onceguard::test
