# The console's files become string literals that console.cpp includes.
file(GLOB console_files CONFIGURE_DEPENDS console/*.html console/*.css console/*.js console/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${console_files})
set(literals "")
foreach(path ${console_files})
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND literals "File{\"/${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT console_files.inc CONTENT "@literals@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp listener/*.cpp)
onceguard_layer(admin SOURCES ${sources}
  PUBLIC onceguard_recovery onceguard_config onceguard_observe onceguard_stores onceguard_telemetry)
target_include_directories(onceguard_admin PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(onceguard_admin PRIVATE ONCEGUARD_VERSION="${PROJECT_VERSION}")
