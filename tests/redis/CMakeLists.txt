if(ONCEGUARD_WITH_REDIS)
  onceguard_test(redis PRIVATE store_contract onceguard_store_redis onceguard_outage)
endif()
