#include "core/steps.hpp"

#include <gtest/gtest.h>

namespace onceguard::core {
namespace {

ClaimRequest claim_of_checkout() {
  return {.id = KeySpace{"", "checkout"}.record_id("", "A-1")};
}

// These were computed from docs/internals/record-format.md, by another program. Never edit them.
TEST(StepsGolden, IdKeyAndMark) {
  ClaimRequest step = claim_of_checkout();
  EXPECT_EQ(step.id, "checkout:c4cc14778db7de741ae3efeafb18c96c");
  make_step(step, "charge");
  EXPECT_EQ(step.id, "checkout:c4cc14778db7de744d4a73e6f13ea85c");
  EXPECT_EQ(step_key(step.id), "bad3cbdd8001be482a368c48a4f7e97b");
  EXPECT_EQ(step.labels, (Labels{{"step", "charge"}}));

  ClaimRequest call = claim_of_checkout();
  make_call_with_steps(call);
  EXPECT_EQ(to_hex(bytes_of(call.ask_scope.value_or(Digest{}))),
            "b7595e2a863957fc6c225ed540d335dd");
}

TEST(StepTerms, AStepOutlivesItsCallHoweverThatEnds) {
  ClaimRequest step = claim_of_checkout();
  step.terms = {.window = std::chrono::minutes{1}, .hold_for = std::chrono::minutes{60}};
  make_step(step, "charge");
  EXPECT_EQ(step.terms.window, std::chrono::minutes{61});

  step.terms.window = longest_duration;
  make_step(step, "charge");
  EXPECT_EQ(step.terms.window, longest_duration);
}

}  // namespace
}  // namespace onceguard::core
