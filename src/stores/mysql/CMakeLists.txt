pkg_check_modules(MARIADB REQUIRED IMPORTED_TARGET libmariadb)
onceguard_store(mysql PRIVATE onceguard_stores_sql PkgConfig::MARIADB)
