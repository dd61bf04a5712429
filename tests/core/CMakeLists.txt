onceguard_test(core PRIVATE onceguard_stores)
