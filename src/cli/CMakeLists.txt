find_package(CLI11 REQUIRED CONFIG)

onceguard_program(onceguard_cli
  PRIVATE onceguard_gateway onceguard_admin onceguard_jobs onceguard_openapi onceguard_verify
          onceguard_all_stores CLI11::CLI11)
set_target_properties(onceguard_cli PROPERTIES OUTPUT_NAME onceguard)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS ONCEGUARD_VERSION="${PROJECT_VERSION}")

if(ONCEGUARD_WITH_TCMALLOC)
  pkg_check_modules(tcmalloc REQUIRED IMPORTED_TARGET libtcmalloc_minimal)
  target_link_libraries(onceguard_cli PRIVATE PkgConfig::tcmalloc)
  target_compile_definitions(onceguard_cli PRIVATE ONCEGUARD_WITH_TCMALLOC)
endif()
