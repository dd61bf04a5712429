# find_package(onceguard [COMPONENTS ...]) defines onceguard::onceguard, and onceguard::<component>
# for each component that is asked for.
include(CMakeFindDependencyMacro)

macro(_onceguard_find_modules prefix)
  find_dependency(PkgConfig)
  pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${ARGN})
  if(NOT ${prefix}_FOUND)
    set(onceguard_NOT_FOUND_MESSAGE "pkg-config does not find: ${ARGN}")
    return()
  endif()
endmacro()

foreach(_onceguard_part onceguard ${onceguard_FIND_COMPONENTS})
  # A component's file returns early, with a message, if one of its dependencies is missing.
  set(onceguard_NOT_FOUND_MESSAGE "This installation has no component ${_onceguard_part}.")
  include("${CMAKE_CURRENT_LIST_DIR}/component-${_onceguard_part}.cmake" OPTIONAL)
  if(TARGET onceguard::${_onceguard_part})
    set(onceguard_${_onceguard_part}_FOUND TRUE)
  elseif(onceguard_FIND_REQUIRED_${_onceguard_part} OR _onceguard_part STREQUAL "onceguard")
    set(onceguard_FOUND FALSE)
    return()
  else()
    set(onceguard_${_onceguard_part}_FOUND FALSE)
  endif()
endforeach()
unset(onceguard_NOT_FOUND_MESSAGE)
set(onceguard_FOUND TRUE)
