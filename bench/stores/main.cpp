// What a store costs without HTTP. Each request is what a guarded one does: an insert, then a swap.
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <future>
#include <random>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "net/loop.hpp"
#include "stores/backend.hpp"

namespace {

using namespace onceguard;
using namespace std::chrono_literals;
using core::Command;
using core::Reply;
using Seconds = std::chrono::duration<double>;

constexpr const char* usage =
    "usage: store_bench URL LIVE_RECORDS [SECONDS [LIFETIME]]\n"
    "Adds LIVE_RECORDS that last a day, then runs requests for SECONDS (10), 100 at a time.\n"
    "Their records last LIFETIME (5s). Use a store that holds nothing of value.\n";

constexpr std::size_t running_size = 60;
constexpr std::size_t done_size = 250;

struct Plan {
  std::size_t in_flight = 100;
  std::size_t most_requests = SIZE_MAX;
  Duration longest_time = longest_duration;
  Duration lifetime{};
  // Writes finished records in one step, to fill the store.
  bool only_inserts = false;
};

struct Figures {
  std::size_t requests = 0;
  Seconds time{};
  Seconds cpu{};
  Seconds longest_pause{};  // between two replies
};

rusage usage_so_far() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used;
}

Seconds cpu_time() {
  return Seconds{static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
}

// Lives on the loop.
class Load {
 public:
  Load(net::Loop& loop, core::Store& store, const Plan& plan)
      : loop_(loop), store_(store), plan_(plan), keys_(plan.in_flight) {}

  std::future<Figures> start() {
    for (std::string& key : keys_) begin_request(key);
    return finished_.get_future();
  }

 private:
  void begin_request(std::string& key) {
    if (figures_.requests == plan_.most_requests || last_reply_ - start_ > plan_.longest_time) {
      if (++ended_ == keys_.size()) finish();
      return;
    }
    ++figures_.requests;
    const std::array<std::uint64_t, 2> hash{random_(), random_()};
    key = "post-orders:";
    append_hex(key, {reinterpret_cast<const char*>(hash.data()), sizeof hash});
    const Command insert{.kind = Command::Kind::insert,
                         .key = key,
                         .value = plan_.only_inserts ? done_ : running_,
                         .ttl = plan_.only_inserts ? plan_.lifetime : 24h + 10s,
                         .starts_work = true};
    store_.submit(insert, [this, &key](const Reply& reply) {
      note(reply);
      plan_.only_inserts ? begin_next(key) : complete(key);
    });
  }

  void complete(std::string& key) {
    store_.submit({Command::Kind::swap, key, running_, true, done_, plan_.lifetime},
                  [this, &key](const Reply& reply) {
                    note(reply);
                    begin_next(key);
                  });
  }

  // The memory store answers before submit() returns, so a direct call would recurse without end.
  void begin_next(std::string& key) {
    loop_.post([this, &key] { begin_request(key); });
  }

  void note(const Reply& reply) {
    if (reply.status != Reply::Status::applied) {
      std::fprintf(stderr, "a command was not applied: %s\n", reply.error.c_str());
      std::_Exit(1);
    }
    const TimePoint now = Clock::now();
    figures_.longest_pause = std::max<Seconds>(figures_.longest_pause, now - last_reply_);
    last_reply_ = now;
  }

  void finish() {
    figures_.time = Clock::now() - start_;
    figures_.cpu = cpu_time() - cpu_at_start_;
    finished_.set_value(figures_);
  }

  net::Loop& loop_;
  core::Store& store_;
  const Plan plan_;
  std::vector<std::string> keys_;
  const std::string running_ = std::string(running_size, 'r');
  const std::string done_ = std::string(done_size, 'd');
  std::mt19937_64 random_{std::random_device{}()};
  const TimePoint start_ = Clock::now();
  const Seconds cpu_at_start_ = cpu_time();
  TimePoint last_reply_ = start_;
  std::size_t ended_ = 0;
  Figures figures_;
  std::promise<Figures> finished_;
};

Figures run(net::LoopThread& thread, core::Store& store, const Plan& plan) {
  std::optional<Load> load;
  std::future<Figures> figures;
  thread.call([&] { figures = load.emplace(thread.loop(), store, plan).start(); });
  figures.wait();
  thread.call([&] { load.reset(); });
  return figures.get();
}

// Zero for a store on a server, whose own tools know its size.
double bytes_held(const std::string& url) {
  if (url.starts_with("memory")) return static_cast<double>(usage_so_far().ru_maxrss) * 1024;
  struct stat file {};
  if (url.starts_with("sqlite:")) stat(url.substr(7, url.find('?') - 7).c_str(), &file);
  return static_cast<double>(file.st_size);
}

void print(const char* phase, const Figures& figures) {
  const auto requests = static_cast<double>(figures.requests);
  std::printf("%s: %.0f/s, %.1f us of this process's CPU each, longest pause %.1f ms\n", phase,
              requests / figures.time.count(), figures.cpu.count() * 1e6 / requests,
              figures.longest_pause.count() * 1e3);
}

void measure(const std::string& url, std::size_t live_records, Duration time, Duration lifetime) {
  net::LoopThread thread;
  const TimePoint opening = Clock::now();
  const auto backend = stores::open_backend(url);
  std::printf("opened in %.1f ms\n", Seconds{Clock::now() - opening}.count() * 1e3);
  std::unique_ptr<core::Store> store;
  thread.call([&] { store = backend->on_loop(thread.loop()); });

  if (live_records > 0) {
    const double before = bytes_held(url);
    print("fill", run(thread, *store, {1000, live_records, longest_duration, 24h, true}));
    if (const double growth = bytes_held(url) - before; growth > 0) {
      std::printf("%.0f bytes per record of %zu\n", growth / static_cast<double>(live_records),
                  done_size);
    }
  }
  // Until then nothing would expire.
  if (lifetime <= 10s) run(thread, *store, {.longest_time = lifetime, .lifetime = lifetime});
  print("requests", run(thread, *store, {.longest_time = time, .lifetime = lifetime}));
  thread.stop();
}

}  // namespace

int main(int count, char** words) {
  const auto live_records = parse_integer<std::size_t>(count > 2 ? words[2] : "");
  const auto seconds = parse_integer<unsigned>(count > 3 ? words[3] : "10");
  const auto lifetime = parse_duration(count > 4 ? words[4] : "5s");
  if (!live_records || !seconds || !lifetime || count > 5) {
    std::fputs(usage, stderr);
    return 2;
  }
  try {
    measure(words[1], *live_records, std::chrono::seconds{*seconds}, *lifetime);
  } catch (const stores::OpenError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
