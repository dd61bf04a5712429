#include <gtest/gtest.h>

#include "core/claim.hpp"
#include "core/owner.hpp"
#include "core/record_id.hpp"
#include "core/result.hpp"

// The golden values were worked out apart from this code, from docs/internals/record-format.md.
// Users' stores hold records like them, so they never change.
namespace onceguard::core {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view golden_running_v2 =
    "020160000102030405060708090a0b0c0d0e0f0100904e80b8992980b899291b36884994f1223acfcf1738ea"
    "2f3e7f0b00056f7264657203412d31b416b345";
constexpr std::string_view golden_encrypted =
    "0202c2000102030405060708090a0b0c0d0e0f0100904e80b8992980b899292b01101112131415161718191a"
    "1b1c1d1e1fa1e828b72d28b9859293bcaf07f3426492f094d69791be36fbc4242574a1247ee5d05110111213"
    "1415161718191a1b1c1d1e1f7f47965b978e14d153b437b087f65759cce13c26";

const std::string id = "orders:" + std::string(32, '0');
const std::string old_key = "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=";
const std::string new_key = "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=";
const Labels labels{{"order", "A-1"}};

Keyring keyring_of(const std::vector<std::string>& keys) {
  return Keyring{keys};
}

Record plain_record() {
  return {.owner = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
          .lease = 10s,
          .window = 24h,
          .hold_for = 24h};
}

TEST(RecordV2, IsWrittenAndReadAsPinned) {
  Record record = plain_record();
  record.ask_scope = KeySpace{"", "orders"}.ask_scope(KeySpace::Asked::service_of_route);
  record.labels = encode_labels(labels, id, nullptr);
  EXPECT_EQ(to_hex(encode(record)), golden_running_v2);
  EXPECT_EQ(decode_head(from_hex(golden_running_v2).value_or("")), record);
  EXPECT_EQ(attempt_id_of(id, record.owner), "17bc92a066f9fef515a58ee5de09d8ac");
}

TEST(RecordV2, AnOwnerKnowsItsCallerAsPinned) {
  Digest owner{};
  from_hex("000102030405060708091aa414c2c512").value_or("").copy(owner.data(), owner.size());
  EXPECT_TRUE(is_owner_for(owner, Digest{'c'}));
  EXPECT_FALSE(is_owner_for(owner, Digest{'d'}));
  EXPECT_TRUE(is_owner_for(new_owner(Digest{'d'}), Digest{'d'}));
}

TEST(RecordV2, DecryptsWithAnyOfTheKeysAndOnlyInItsPlace) {
  const std::string bytes = from_hex(golden_encrypted).value_or("");
  const Snapshot snapshot = read_snapshot(bytes);
  const Keyring rotated = keyring_of({new_key, old_key + "\r\n"});
  const Keyring other = keyring_of({new_key});
  std::string storage;
  EXPECT_EQ(open_result(snapshot, id, &rotated, storage), "paid");
  EXPECT_EQ(decode_labels(snapshot.record.labels, id, &rotated), labels);
  EXPECT_EQ(open_result(snapshot, "orders:1", &rotated, storage), std::nullopt);
  for (const Keyring* wrong : {&other, static_cast<const Keyring*>(nullptr)}) {
    EXPECT_EQ(open_result(snapshot, id, wrong, storage), std::nullopt);
    EXPECT_EQ(decode_labels(snapshot.record.labels, id, wrong), std::nullopt);
  }
  EXPECT_EQ(other.decrypt(id, rotated.encrypt(id, "")), "");
  EXPECT_NE(rotated.encrypt(id, "paid"), rotated.encrypt(id, "paid"));
}

TEST(RecordV2, AKeyMustBe32BytesInBase64) {
  for (const std::string& bad :
       {std::string{}, std::string(64, 'a'), old_key.substr(4), "!" + old_key.substr(1)}) {
    EXPECT_THROW(keyring_of({new_key, bad}), std::invalid_argument) << bad;
  }
}

TEST(RecordV2, AKnownEndingLeavesNothingToAsk) {
  Record asking = plain_record();
  asking.ask_scope = Digest{'s'};
  for (const Ending ending : {Ending::done, Ending::no_effect}) {
    const Write write =
        std::get<Write>(transitions::end(snapshot_of(asking), {asking, {}, true}, ending));
    EXPECT_FALSE(write.record.value_or(asking).ask_scope);
  }
}

TEST(RecordV2, TheLargestLabelsFitTheHead) {
  Labels most;
  std::string value(127, 'x');
  value += "茶";
  for (char letter = 'a'; most.size() < most_labels; ++letter)
    most.emplace_back(std::string(longest_label_name, letter), value + value);
  const Keyring keyring = keyring_of({new_key});
  Record record = plain_record();
  record.labels = encode_labels(most, id, &keyring);
  const Snapshot read = read_head_snapshot(encode(record, "result"));
  EXPECT_EQ(decode_labels(read.record.labels, id, &keyring).value_or(labels).back().second,
            std::string(127, 'x'));
}

TEST(RecordV2, OnlyTheServiceThatKnowsAnAttemptIsAskedAboutIt) {
  const auto scope = [](const char* space, KeySpace::Asked asked) {
    return KeySpace{space, "orders"}.ask_scope(asked);
  };
  const Digest own = scope("", KeySpace::Asked::service_of_route);
  Record record = plain_record();
  record.state = State::unknown;
  EXPECT_FALSE(question_about(id, snapshot_of(record), own, nullptr));
  record.ask_scope = own;
  EXPECT_TRUE(question_about(id, snapshot_of(record), own, nullptr));
  EXPECT_FALSE(question_about(id, snapshot_of(record),
                              scope("other", KeySpace::Asked::service_of_route), nullptr));
  EXPECT_FALSE(
      question_about(id, snapshot_of(record), scope("", KeySpace::Asked::owner_of_group), nullptr));
}

}  // namespace
}  // namespace onceguard::core
