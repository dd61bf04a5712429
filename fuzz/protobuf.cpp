// Input: a protobuf message, which is read with and without a type, as a gRPC body under each
// coding, and as a descriptor set.
#include <stdexcept>
#include <string>

#include "base/text.hpp"
#include "formats/grpc.hpp"
#include "formats/proto_message.hpp"
#include "fuzz.hpp"
#include "identity/proto_sample.hpp"

using namespace onceguard;
using namespace onceguard::formats;

namespace {

constexpr std::size_t largest = 16 << 10;

void check_message(std::string_view input, ProtoType type) {
  static const Sources paths{parse_source("proto:1.2"), parse_source("proto:2"),
                             parse_source("proto:1.1.6"), parse_source("proto:7")};
  for (const Source& path : paths) find_in_proto(input, path, type);
  const ProtoDigest whole = hash_proto(input, type, {}, largest);
  const ProtoDigest part = hash_proto(input, type, paths, largest);
  if (whole.state != Lookup::State::present || part.state != Lookup::State::present) return;
  const std::string longer = concat({input, "\x12\x03new"});
  require(hash_proto(longer, type, paths, largest).digest == part.digest,
          "an ignored field does not count");
  require(hash_proto(concat({input, "\xf8\x07\x01"}), type, {}, largest).digest != whole.digest,
          "an unknown field counts");
}

void check_body(std::string_view input) {
  for (const char* coding : {"", "gzip", "deflate", "snappy"}) {
    const http::Header header{"grpc-encoding", coding};
    require(read_grpc_message({&header, 1}, input, largest).bytes().size() <= largest,
            "an inflated message is within its limit");
    const auto plain = inflate_grpc_body({&header, 1}, input, largest);
    require(!plain || inflate_grpc_body({}, *plain, largest) == plain,
            "an inflated body is one of plain messages");
  }
}

void check_descriptors(std::string_view input) {
  ProtoSchemaPtr schema;
  try {
    schema = read_descriptor_set(input);
  } catch (const std::invalid_argument&) {
    return;
  }
  const auto all = [](std::string_view /*path*/) { return true; };
  const std::string described = describe_requests(*schema, all);
  require(describe_requests(*read_described_requests(described), all) == described,
          "a description is read back whole");
  for (const auto& [name, message] : schema->messages)
    hash_proto(input, {schema.get(), &message}, {}, largest);
}

}  // namespace

void check_input(std::string_view input) {
  static const ProtoSchemaPtr schema = test::sample_schema();
  check_message(input, {});
  check_message(input, {schema.get(), schema->message(".Order")});
  check_body(input);
  check_descriptors(input);
}
