find_package(GTest REQUIRED CONFIG)

# onceguard_test(<name> [SOURCES ...] [PRIVATE <libraries>]) makes one GoogleTest program,
# <name>_tests, and one CTest test of it.
function(onceguard_test name)
  onceguard_program(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gtest_main)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

onceguard_add_directories_below(${CMAKE_CURRENT_SOURCE_DIR})
