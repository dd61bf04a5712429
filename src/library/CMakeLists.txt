onceguard_layer(library PUBLIC onceguard_base)
