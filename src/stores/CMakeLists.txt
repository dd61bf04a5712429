# The registry and the memory store. They need no database client.
file(GLOB sources CONFIGURE_DEPENDS *.cpp memory/*.cpp)
onceguard_layer(stores SOURCES ${sources} PUBLIC onceguard_core PRIVATE Boost::headers)

# Every store that this build has.
add_library(onceguard_all_stores INTERFACE)
target_link_libraries(onceguard_all_stores INTERFACE onceguard_stores)

# onceguard_store(<name> ...) makes the layer onceguard_store_<name>. Its code must define
#   extern "C" const bool onceguard_store_<name> = register_driver(...);
# which the linker is told to keep, since nothing calls it.
function(onceguard_store name)
  onceguard_layer(store_${name} ${ARGN})
  target_link_libraries(onceguard_store_${name} PUBLIC onceguard_stores)
  target_link_options(onceguard_store_${name} INTERFACE "LINKER:-u,onceguard_store_${name}")
  target_link_libraries(onceguard_all_stores INTERFACE onceguard_store_${name})
endfunction()

add_subdirectory(outage)
if(ONCEGUARD_WITH_SQLITE OR ONCEGUARD_WITH_POSTGRES OR ONCEGUARD_WITH_MYSQL)
  add_subdirectory(sql)
endif()
foreach(name sqlite redis postgres mysql)
  string(TOUPPER ${name} option)
  if(ONCEGUARD_WITH_${option})
    add_subdirectory(${name})
  endif()
endforeach()
