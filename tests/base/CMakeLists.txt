onceguard_test(base PRIVATE onceguard_base OpenSSL::Crypto)
