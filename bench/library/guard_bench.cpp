#include <benchmark/benchmark.h>

#include <cstdint>

#include <onceguard/onceguard.hpp>

namespace {

// A fresh key each time, so the store ends up holding one record for each iteration.
void claim_and_complete(benchmark::State& state) {
  const onceguard::Guard guard{onceguard::open_store("memory"), "bench"};
  std::int64_t key = 0;
  for ([[maybe_unused]] auto iteration : state) {
    if (guard.run(++key, [] { return 42; }).status != onceguard::Status::executed) {
      state.SkipWithError("the work did not run");
      break;
    }
  }
}
BENCHMARK(claim_and_complete)->Iterations(10'000);
BENCHMARK(claim_and_complete)->Iterations(500'000);

void replay(benchmark::State& state) {
  const onceguard::Guard guard{onceguard::open_store("memory"), "bench"};
  guard.claim("key").complete(42);
  for ([[maybe_unused]] auto iteration : state) {
    if (guard.run("key", [] { return 0; }).result != 42) {
      state.SkipWithError("the result was not replayed");
      break;
    }
  }
}
BENCHMARK(replay);

}  // namespace
