#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace onceguard::test {

// A new folder, removed with all it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// A child process, killed when this is destroyed or the test program dies. Start it from the
// test's main thread: Linux ties the child's life to the thread that started it.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const std::string& log = "/dev/null");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // The exit status, or 128 plus the signal that ended it.
  int wait();

 private:
  pid_t pid_;
  int status_ = -1;
};

// A loopback port below the range that outgoing connections take theirs from.
std::uint16_t free_port();
bool is_listening(std::uint16_t port);

// Polls until the condition holds. False if the time runs out.
bool eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds limit = std::chrono::seconds{30});

}  // namespace onceguard::test
