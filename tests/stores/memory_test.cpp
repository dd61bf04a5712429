#include "stores/contract.hpp"

namespace onceguard::test {

INSTANTIATE_TEST_SUITE_P(Memory, StoreContract,
                         testing::Values(StoreUnderTest{"memory", [] { return "memory"; }, false}));

}  // namespace onceguard::test
