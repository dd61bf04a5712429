onceguard_layer(base PUBLIC Threads::Threads PRIVATE OpenSSL::Crypto)
