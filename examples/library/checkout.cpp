// A checkout of three steps. With a second argument, the provider's answer to the charge is lost.
#include <iostream>
#include <stdexcept>
#include <string>

#include <onceguard/onceguard.hpp>

namespace {

bool loses_the_answer = false;

int reserve(const std::string& order) {
  std::cout << "reserving " << order << '\n';
  return 17;
}

std::string charge(const std::string& idempotency_key) {
  std::cout << "charging with the key " << idempotency_key << '\n';
  if (loses_the_answer) throw std::runtime_error("the provider timed out");
  return "ch_1";
}

void mail(int reservation, const std::string& payment) {
  std::cout << "mailing " << reservation << " and " << payment << '\n';
}

void check_out(const onceguard::Store& store, const std::string& order) {
  const onceguard::Guard checkout{store, "checkout"};
  const auto outcome = checkout.run_steps(order, [&](onceguard::Steps& steps) {
    const int reservation = steps.run("reserve", [&] { return reserve(order); });
    const auto pay = [](onceguard::Attempt& attempt) { return charge(attempt.step_key()); };
    std::string payment = steps.run("charge", pay, {.on_unknown = onceguard::OnUnknown::retry});
    steps.run("notify", [&] { mail(reservation, payment); });
    return payment;
  });
  std::cout << name_of(outcome.status) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  loses_the_answer = argc > 2;
  try {
    check_out(onceguard::open_store(argc > 1 ? argv[1] : "sqlite:onceguard.db"), "A-1");
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
  }
}
