# Each layer is a target that names the layers below it, so a dependency that points outward
# fails to link.

# Before version 15, Clang cannot compile a coroutine under this part of UBSan.
set(ONCEGUARD_COROUTINE_OPTIONS
  $<$<AND:$<CXX_COMPILER_ID:Clang>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,15>>:-fno-sanitize=function>)

function(onceguard_add_directories_below parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()

function(onceguard_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic
                         $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
                         -Wno-missing-field-initializers $<$<BOOL:${ONCEGUARD_WERROR}>:-Werror>)
endfunction()

# Takes every .cpp file of the calling directory, unless SOURCES names them.
function(_onceguard_fill_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  # A target is compiled as one unit, in under half the time and with calls inlined across its files.
  # So a name in an anonymous namespace must be unique in its target. A lone source stays the main
  # file, as in a user's build: GCC warns of other things in an included one.
  list(LENGTH arg_SOURCES count)
  if(NOT count EQUAL 1)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  onceguard_set_warnings(${target})
endfunction()

# onceguard_layer(<name> [SOURCES ...] [PUBLIC ...] [PRIVATE ...]) makes onceguard_<name>.
function(onceguard_layer name)
  add_library(onceguard_${name} STATIC)
  _onceguard_fill_target(onceguard_${name} ${ARGN})
  target_include_directories(onceguard_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(onceguard_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(onceguard_${name} PRIVATE -fno-semantic-interposition)
  # Lets the linker drop what libonceguard.so does not use, along with the libraries that needs.
  target_compile_options(onceguard_${name} PRIVATE "$<$<CONFIG:Release>:-ffunction-sections;-fdata-sections>")
  set_property(GLOBAL APPEND PROPERTY ONCEGUARD_LAYERS onceguard_${name})
endfunction()

# For the layers that every request goes through. It saves about 3% of a request's CPU time. For the other
# layers it would only lengthen the build.
function(onceguard_inline_more)
  set(options -O3 -fno-plt --param=inline-unit-growth=200)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # GCC would clear structs with `rep stos`, which takes longer to start than memset takes in all.
    list(APPEND options -mstringop-strategy=libcall)
  endif()
  foreach(name ${ARGN})
    if(TARGET onceguard_${name})
      target_compile_options(onceguard_${name} PRIVATE
                             "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:${options}>")
    endif()
  endforeach()
endfunction()

# onceguard_program(<target> ...) takes the same arguments. Programs land in the build's top folder.
function(onceguard_program target)
  add_executable(${target})
  _onceguard_fill_target(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()
