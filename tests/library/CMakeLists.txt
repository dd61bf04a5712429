onceguard_test(library
  SOURCES fault_store.cpp formats_test.cpp guard_test.cpp claim_test.cpp helpers_test.cpp route_test.cpp
          calendar_test.cpp recovery_test.cpp changes_test.cpp steps_test.cpp json_results_test.cpp
  PRIVATE onceguard_jobs)
onceguard_test(library_adapters
  SOURCES fault_store.cpp asio_test.cpp adapters_test.cpp httplib_versions_test.cpp
  PRIVATE onceguard_beast onceguard_httplib)
# GCC warns of a coroutine that holds a local lambda, unless the lambda is in the main file.
set_target_properties(library_adapters_tests PROPERTIES UNITY_BUILD OFF)
