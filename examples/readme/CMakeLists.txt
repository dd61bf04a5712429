if(TARGET onceguard_httplib AND TARGET onceguard_store_sqlite)
  onceguard_program(readme_example PRIVATE onceguard_httplib onceguard_store_sqlite)
endif()
