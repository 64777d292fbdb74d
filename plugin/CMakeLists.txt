# libtenon.so. The table names every public function, which draws them all from the archive.
add_library(tenon SHARED affinity.c table.c)
set_source_files_properties(affinity.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_libraries(tenon PRIVATE tenon_core PUBLIC tenon_headers)

# nodelete: unloading the OpenMP runtime under its idle threads would crash the host.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tenon PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions
                                  LINKER:--version-script=${exports})
set_target_properties(tenon PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})

add_subdirectory(tapp)
add_subdirectory(onnxruntime)
