find_package(GTest REQUIRED CONFIG)

# ThreadSanitizer can find nothing in the suites that start no thread.
set(single_threaded h1 history identity observe simulation)
add_custom_target(threaded_tests)

# onceguard_test(<name> [SOURCES ...] [PRIVATE <libraries>]) makes one GoogleTest program,
# <name>_tests, and one CTest test of it.
function(onceguard_test name)
  onceguard_program(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gtest_main)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if(NOT name IN_LIST single_threaded)
    add_dependencies(threaded_tests ${name}_tests)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
  endif()
endfunction()

onceguard_add_directories_below(${CMAKE_CURRENT_SOURCE_DIR})
