# `cpack` in a build folder makes onceguard (the gateway as a service) and libonceguard-dev.
set(here ${CMAKE_CURRENT_LIST_DIR})

set(CPACK_COMPONENTS_ALL library)
if(TARGET onceguard_cli)
  # These have fixed places, so a plain `cmake --install` leaves them out.
  install(FILES ${here}/onceguard.yaml DESTINATION /etc/onceguard
          COMPONENT service EXCLUDE_FROM_ALL)
  install(FILES ${here}/onceguard.service DESTINATION /lib/systemd/system
          COMPONENT service EXCLUDE_FROM_ALL)
  install(DIRECTORY packaging/prometheus packaging/grafana
          DESTINATION ${CMAKE_INSTALL_DATADIR}/onceguard COMPONENT program)
  list(APPEND CPACK_COMPONENTS_ALL program service)
  set(CPACK_COMPONENT_PROGRAM_GROUP gateway)
  set(CPACK_COMPONENT_SERVICE_GROUP gateway)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The onceguard project")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_GATEWAY_PACKAGE_NAME onceguard)
set(CPACK_DEBIAN_GATEWAY_PACKAGE_SECTION net)
set(CPACK_DEBIAN_GATEWAY_DESCRIPTION "An HTTP gateway that refuses or replays repeated requests.")
set(CPACK_DEBIAN_GATEWAY_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_GATEWAY_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_GATEWAY_PACKAGE_CONTROL_EXTRA ${here}/conffiles ${here}/postinst ${here}/prerm)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libonceguard-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The headers and static libraries for C++20, and the C API.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libboost-json1.81-dev, libbrotli-dev, libcctz-dev, libexpat1-dev, libssl-dev, libzstd-dev, pkg-config, zlib1g-dev")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS
    "libcpp-httplib-dev, libhiredis-dev, libmariadb-dev, libpq-dev, libsqlite3-dev")

include(CPack)
