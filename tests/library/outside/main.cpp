#include <iostream>

#include <onceguard/onceguard.hpp>

int main(int, char** argv) {
  try {
    const auto store = onceguard::open_store(argv[1]);
    const onceguard::Route route{store, onceguard::debounce()};
    const onceguard::Guard guard{store, "outside"};
    for (int call = 1; call <= 2; ++call) {
      const auto outcome = guard.run("key", [call] { return call; });
      std::cout << name_of(outcome.status) << ' ' << outcome.value() << '\n';
    }
  } catch (const onceguard::OpenError& error) {
    std::cout << error.what() << '\n';
  }
}
