if(TARGET onceguard_c AND ONCEGUARD_WITH_SQLITE)
  onceguard_test(c_api PRIVATE onceguard_c)
endif()
