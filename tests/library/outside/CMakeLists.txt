# A user's project, built by tests/e2e/test_packaging.py.
cmake_minimum_required(VERSION 3.25)
project(outside CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(onceguard GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(onceguard)
else()
  # An older version than any release, as a project written for an earlier one asks for.
  find_package(onceguard 0.0.1 REQUIRED COMPONENTS ${COMPONENTS} OPTIONAL_COMPONENTS floppy)
endif()

add_executable(outside main.cpp)
list(TRANSFORM COMPONENTS PREPEND onceguard::)
target_link_libraries(outside PRIVATE onceguard::onceguard ${COMPONENTS})
