onceguard_test(observe PRIVATE onceguard_observe GTest::gmock)
