pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2>=1.52)

onceguard_layer(h2 PUBLIC onceguard_h1 PRIVATE PkgConfig::nghttp2)
