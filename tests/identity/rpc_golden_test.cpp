// Stored records of gRPC and MCP calls depend on these values. They were worked out from
// docs/internals/identity-format.md, and must never change.
#include <gtest/gtest.h>

#include "formats/grpc.hpp"
#include "guard/stored_answer.hpp"
#include "identity/proto_sample.hpp"
#include "identity/sample.hpp"

namespace onceguard::test {
namespace {

using namespace std::string_literals;

std::string fingerprint_of_message(policy::RouteSpec route, const std::string& message) {
  route.match = "POST /shop.Orders/Create";
  route.mode = policy::Mode::replay;
  const Sample call = typed("application/grpc", formats::grpc_prefix(message.size()) + message)
                          .with("Idempotency-Key", "k")
                          .at("/shop.Orders/Create");
  return to_hex(bytes_of(identity_of(*rules_of(route), call).fingerprint.value_or(Digest{})));
}

TEST(Golden, GrpcMessages) {
  EXPECT_EQ(fingerprint_of_message({}, "\022\001a"), "621cf01b17d3f99d188cfdd6f091c6fc");
  const std::string each_kind =
      "\110\007"                                // an unknown field
      "\022\001a"                               // id
      "\012\003\022\001x"                       // replaces.id
      "\032\005\012\001k\020\001"               // items[k] = 1
      "\032\003\012\001j"                       // items[j] = 0
      "\042\001\001\040\002"                    // discounts, packed and not
      "\060\001\050\000"                        // payment, displaced by locker
      "\071\000\000\000\000\000\000\000\000"s;  // weight = 0
  EXPECT_EQ(fingerprint_of_message({.grpc = policy::GrpcSpec{sample_schema()}}, each_kind),
            "b54d57c6fb38f63fd26baad53c2a04f3");
  EXPECT_EQ(fingerprint_of_message({.ignore = policy::Words{"proto:1.2", "proto:2"}},
                                   "\012\004\010\005\020\006\020\007\032\001z"),
            "bc51d9643c6ca40a661a05d68796cc0a");
}

TEST(Golden, ToolCalls) {
  const auto rules = rules_of({.match = "POST /mcp",
                               .name = "mcp",
                               .mode = policy::Mode::mcp,
                               .tools = policy::Words{"*"},
                               .caller = policy::Words{"none"}});
  const auto call_with = [&](std::string_view arguments) {
    const std::string body =
        concat({R"({"id":1,"method":"tools/call","params":{"name":"charge","arguments":)",
                arguments, "}}"});
    return identity_of(*rules, json(body).at("/mcp"));
  };
  const identity::Identity keyed = call_with(R"({"n":1,"idempotency_key":"k-1"})");
  EXPECT_EQ(to_hex(bytes_of(keyed.fingerprint.value_or(Digest{}))),
            "61430d0404f5ef4b358932457b6e09d4");
  EXPECT_EQ(keyed.record_id, "mcp:2eb5da00bee633ecc95621d9874b0e60");
  EXPECT_EQ(call_with(R"({"n":1})").record_id, "mcp:8f794aeadd653f363ee4cc8dde2991bf");
}

TEST(Golden, DescribedRequests) {
  formats::ProtoSchema schema = *sample_schema();
  schema.messages[".Order"].fields.erase(schema.messages[".Order"].fields.begin(),
                                         schema.messages[".Order"].fields.begin() + 5);
  const std::string bytes =
      "\023/shop.Orders/Create\006.Order\000\000"
      "\006.Order\002\006\007payment\016\010.Payment\000\001\001\007\006weight\001\000\000\000\000"
      "\000\000"
      "\010.Payment\002\377\377\377\377\017\004NONE\001\004CARD\000"s;
  const auto all = [](std::string_view /*path*/) { return true; };
  EXPECT_EQ(describe_requests(schema, all), bytes);
  EXPECT_EQ(describe_requests(*formats::read_described_requests(bytes), all), bytes);
}

TEST(Golden, StoredAnswerWithTrailers) {
  const std::vector<http::Header> headers{{"a", "1"}};
  const std::vector<http::Header> trailers{{"grpc-status", "0"}, {"onceguard-effect", "done"}};
  const std::string bytes = "\003\013grpc-status\0010\000\001\310\001\000\001a\0011\000ok"s;
  std::string stored;
  guard::append_stored_answer(stored, {200, headers, "ok", trailers}, 0);
  EXPECT_EQ(stored, bytes);

  const http::Answer answer = guard::restore_answer(bytes, 0, 0).value_or(http::Answer{});
  EXPECT_EQ(answer.trailers, (decltype(answer.trailers){{"grpc-status", "0"}}));
  EXPECT_EQ(answer.body, "ok");
  for (std::size_t size = 0; size < bytes.size() - 2; ++size)
    EXPECT_FALSE(guard::restore_answer(bytes.substr(0, size), 0, 0)) << size;
}

TEST(Golden, ASessionThatAnEarlierReleaseStoredIsNotReplayed) {
  const std::string bytes = "\001\310\001\000\016mcp-session-id\002s1\000ok"s;
  const http::Answer answer = guard::restore_answer(bytes, 0, 0).value_or(http::Answer{});
  EXPECT_EQ(answer.body, "ok");
  EXPECT_TRUE(answer.headers.empty());
}

}  // namespace
}  // namespace onceguard::test
