# libonceguard.so
add_library(onceguard_c SHARED)
_onceguard_fill_target(onceguard_c PRIVATE onceguard_claims_service onceguard_all_stores)
target_include_directories(onceguard_c
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(onceguard_c PRIVATE ONCEGUARD_VERSION="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(onceguard_c PROPERTIES
  OUTPUT_NAME onceguard LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports}
  INTERFACE_COMPILE_FEATURES "")
# It is never unloaded, since its threads and its fork handlers may outlive whoever loaded it.
target_link_options(onceguard_c PRIVATE
  "LINKER:--version-script=${exports},-z,nodelete,--wrap=__cxa_atexit,--gc-sections,--as-needed")
