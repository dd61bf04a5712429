onceguard_layer(net PUBLIC onceguard_core PRIVATE Boost::headers OpenSSL::SSL)
