# find_package(Tenrill) gives the targets Tenrill::tenrill (shared) and Tenrill::tenrill_static.
get_filename_component(_tenrill_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET Tenrill::tenrill)
  add_library(Tenrill::tenrill SHARED IMPORTED)
  set_target_properties(Tenrill::tenrill PROPERTIES
    IMPORTED_LOCATION "${_tenrill_prefix}/lib/libtenrill.so"
    IMPORTED_SONAME libtenrill.so
    INTERFACE_INCLUDE_DIRECTORIES "${_tenrill_prefix}/include")

  add_library(Tenrill::tenrill_static STATIC IMPORTED)
  set_target_properties(Tenrill::tenrill_static PROPERTIES
    IMPORTED_LOCATION "${_tenrill_prefix}/lib/libtenrill.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_tenrill_prefix}/include"
    INTERFACE_LINK_LIBRARIES "m;pthread;${CMAKE_DL_LIBS}")
endif()

unset(_tenrill_prefix)
