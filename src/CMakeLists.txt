# The library's insides, as an archive that the plugin and the unit tests both link.
add_library(tenon_core STATIC base/dtype.c base/error.c base/promotion.c)
target_include_directories(tenon_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenon_core PUBLIC tenon_headers OpenMP::OpenMP_C PkgConfig::HWLOC
                                        Threads::Threads ${CMAKE_DL_LIBS} m)

foreach(layer pool threads tensor kernels visits schedule plan order einsum group session)
  add_subdirectory(${layer})
endforeach()

# These pass small structs from one function to the next. Loading two fields as one vector, just
# after they were stored one by one, stalls the CPU.
set_source_files_properties(kernels/pass.c kernels/product.c kernels/tiled.c schedule/execute.c
                            session/calls.c session/request.c session/run.c
                            PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
