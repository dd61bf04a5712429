pkg_check_modules(RABBITMQ IMPORTED_TARGET librabbitmq)
if(RABBITMQ_FOUND)
  onceguard_program(rabbitmq_example
    PRIVATE onceguard_library onceguard_all_stores PkgConfig::RABBITMQ)
elseif(ONCEGUARD_BUILD_TESTS)
  message(FATAL_ERROR "The tests need librabbitmq-dev")
endif()
