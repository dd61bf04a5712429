// The C API under many threads, for the sanitizers. tests/e2e/test_c_api.py has its other tests.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <onceguard/onceguard.h>

namespace {

using Answer = std::unique_ptr<onceguard_answer, decltype(&onceguard_answer_free)>;

Answer owned(onceguard_answer* answer) {
  return {answer, onceguard_answer_free};
}

class CApi : public testing::TestWithParam<bool> {
 protected:
  CApi() { std::filesystem::create_directories(folder); }
  ~CApi() override { std::filesystem::remove_all(folder); }

  onceguard_store* open() const {
    const std::string url = GetParam() ? "sqlite:" + (folder / "a.db").string() : "memory";
    onceguard_store* store = nullptr;
    EXPECT_EQ(owned(onceguard_open(url.c_str(), nullptr, &store)), nullptr);
    return store;
  }

  static onceguard_answer* claim(onceguard_store* store, std::size_t key, onceguard_queue* queue) {
    const std::string body = R"({"group":"g","wait":"1m","key":)" + std::to_string(key) + "}";
    return onceguard_claim(store, body.data(), body.size(), queue, key);
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("onceguard-c-api-" + std::to_string(getpid()));
};

TEST_P(CApi, BlockingAndQueuedCallersRunEachKeyOnce) {
  onceguard_store* const store = open();
  std::array<std::atomic<int>, 100> runs{};
  const auto call_each = [&](onceguard_queue* queue) {
    const auto await = [&](onceguard_answer* direct) {
      return owned(queue != nullptr ? onceguard_queue_next(queue, -1) : direct);
    };
    for (std::size_t key = 0; key < runs.size(); ++key) {
      const Answer answer = await(claim(store, key, queue));
      if (answer->status != ONCEGUARD_GRANTED) {
        EXPECT_STREQ(answer->result, "7");
        continue;
      }
      ++runs.at(key);
      EXPECT_GE(onceguard_lease_left(store, answer->owner), 0);
      const Answer ended = await(
          onceguard_end(store, answer->id, answer->owner, ONCEGUARD_COMPLETE, "7", 1, queue, 0));
      EXPECT_EQ(ended->status, ONCEGUARD_OK);
    }
    onceguard_queue_free(queue);
  };
  std::vector<std::jthread> threads(6);
  for (std::size_t at = 0; at < threads.size(); ++at)
    threads[at] = std::jthread{call_each, at % 3 == 0 ? onceguard_queue_new() : nullptr};
  threads.clear();
  onceguard_close(store);
  for (const auto& count : runs) EXPECT_EQ(count, 1);
}

TEST_P(CApi, ClosingAnswersEveryQueuedClaimAndGrantsNone) {
  onceguard_queue* const queue = onceguard_queue_new();
  for (int round = 0; round < 5; ++round) {
    onceguard_store* const store = open();
    for (std::size_t at = 0; at < 40; ++at) EXPECT_EQ(claim(store, at / 2, queue), nullptr);
    onceguard_close(store);
    int answers = 0;
    for (; const Answer answer = owned(onceguard_queue_next(queue, 0)); ++answers)
      EXPECT_EQ(answer->status, ONCEGUARD_STORE_UNAVAILABLE) << answer->json;
    EXPECT_EQ(answers, 40);
  }
  onceguard_queue_free(queue);
}

INSTANTIATE_TEST_SUITE_P(OnSqlite, CApi, testing::Bool());

}  // namespace
