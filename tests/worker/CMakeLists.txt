# clients/test.sh runs the packages' scenarios against this program too.
if(ONCEGUARD_WITH_POSTGRES AND ONCEGUARD_WITH_MYSQL)
  find_package(Boost REQUIRED CONFIG COMPONENTS json)
  onceguard_program(scenario_worker SOURCES main.cpp PRIVATE onceguard_library onceguard_all_stores
                    onceguard_sql_postgres onceguard_sql_mysql Boost::json)
endif()
onceguard_program(checkout_worker SOURCES checkout.cpp PRIVATE onceguard_library onceguard_all_stores)
