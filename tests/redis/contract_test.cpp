#include "redis/groups.hpp"

namespace onceguard::test {
namespace {

std::string single() {
  static const RedisServer server;
  return server.url() + "/3" + patient;
}

std::string sentinel() {
  static const SentinelGroup group{{"sentinel down-after-milliseconds shop 60000"}};
  return group.url() + patient;
}

std::string cluster() {
  static const ClusterGroup group;
  return group.url() + patient;
}

std::string hash_tagged() {
  return cluster() + "&prefix=a[*]{shop}:";
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Redis, StoreContract,
                         testing::Values(StoreUnderTest{"single", single},
                                         StoreUnderTest{"sentinel", sentinel},
                                         StoreUnderTest{"cluster", cluster},
                                         StoreUnderTest{"hash_tagged", hash_tagged}));

}  // namespace onceguard::test
