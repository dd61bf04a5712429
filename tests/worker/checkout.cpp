// The checkout that tests/e2e/clients/kills.py kills. That file describes the lines it exchanges.
#include <cstdlib>
#include <iostream>
#include <string>

#include <onceguard/onceguard.hpp>

namespace {

using onceguard::Finding;

std::string say(const std::string& line) {
  std::cout << line << std::endl;
  std::string reply;
  if (!std::getline(std::cin >> std::ws, reply)) std::_Exit(0);
  return reply;
}

Finding ask_about(const std::string& name, const onceguard::Question& question) {
  const std::string reply = say("ask " + name + " " + question.step_key);
  if (reply.starts_with("done ")) return Finding::done(reply.substr(5));
  return reply == "none" ? Finding::none() : Finding::unknown();
}

std::string run_step(onceguard::Steps& steps, const std::string& name, const std::string& mode) {
  onceguard::StepOptions options;
  if (mode == "retry") options.on_unknown = onceguard::OnUnknown::retry;
  if (mode == "ask") options.ask = [&](const auto& question) { return ask_about(name, question); };
  const auto effect = [&](onceguard::Attempt& attempt) {
    return say("effect " + name + " " + attempt.step_key());
  };
  say("before " + name);
  return steps.run(name, effect, options);
}

}  // namespace

int main() {
  const char* const url = std::getenv("ONCEGUARD_STORE");
  const onceguard::Guard guard{onceguard::open_store(url != nullptr ? url : ""),
                               "checkout",
                               {.lease = std::chrono::seconds{1}}};
  for (std::string word, order, mode; std::cin >> word >> order >> mode;) {
    const auto outcome = guard.run_steps(order, [&](onceguard::Steps& steps) {
      std::string results = run_step(steps, "reserve", mode);
      for (const char* name : {"charge", "notify"}) (results += ',') += run_step(steps, name, mode);
      say("before return");
      return results;
    });
    if (outcome) {
      std::cout << "result " << outcome.value() << std::endl;
    } else {
      std::cout << "refused " << name_of(outcome.status) << std::endl;
    }
  }
}
