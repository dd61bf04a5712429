pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET GLOBAL hiredis)
onceguard_store(redis PRIVATE onceguard_net PkgConfig::HIREDIS OpenSSL::Crypto Boost::headers)
