if(TARGET onceguard_c)
  enable_language(C)
  add_executable(c_example charge.c)
  target_link_libraries(c_example PRIVATE onceguard_c)
  target_compile_options(c_example PRIVATE -std=c99 -Wall -Wextra -Wpedantic
                         $<$<BOOL:${ONCEGUARD_WERROR}>:-Werror>)
  # The C++ driver brings the sanitizers' runtimes, where the library needs them.
  set_target_properties(c_example PROPERTIES LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
