find_package(SQLite3 3.37 REQUIRED)
onceguard_store(sqlite PRIVATE onceguard_stores_sql SQLite::SQLite3 Boost::headers)
