# The library's insides, as an archive that the plugin and the unit tests both link.
add_library(tenon_core STATIC base/dtype.c base/error.c)
target_include_directories(tenon_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenon_core PUBLIC tenon_headers OpenMP::OpenMP_C PkgConfig::HWLOC
                                        Threads::Threads ${CMAKE_DL_LIBS} m)

foreach(layer pool threads tensor kernels schedule plan order einsum session)
  add_subdirectory(${layer})
endforeach()
