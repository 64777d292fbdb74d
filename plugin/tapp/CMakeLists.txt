add_library(tenon_tapp SHARED error.c objects.c product.c session.c)
target_include_directories(tenon_tapp PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                             $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)
# The standard has a header for each topic. Here each of them is all of tapp.h.
foreach(topic attributes datatype error executor handle product status tensor)
  file(CONFIGURE OUTPUT include/tapp/${topic}.h CONTENT "#include <tapp.h>\n")
endforeach()
target_link_libraries(tenon_tapp PRIVATE tenon Threads::Threads)
# nodelete: each new load would use up a pthread key.
target_link_options(tenon_tapp PRIVATE LINKER:-z,nodelete)
set_target_properties(tenon_tapp PROPERTIES SOVERSION 1 EXPORT_NAME tapp INSTALL_RPATH $ORIGIN)
