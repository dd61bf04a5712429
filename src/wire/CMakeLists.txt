onceguard_layer(wire PUBLIC onceguard_http onceguard_net PRIVATE Boost::headers)
