find_package(PostgreSQL REQUIRED)
onceguard_store(postgres PRIVATE onceguard_stores_sql PostgreSQL::PostgreSQL)
