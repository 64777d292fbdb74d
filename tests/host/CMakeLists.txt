tenon_add_test(host_guest test_guest.c LIBRARY tenon)
target_link_libraries(test_host_guest PRIVATE OpenMP::OpenMP_C Threads::Threads)
tenon_add_test(host_footprint test_footprint.c LIBRARY tenon)
tenon_add_test(host_openblas test_openblas.c)

# This host must get Tenon and OpenMP from dlopen alone.
tenon_add_test(host_loading test_loading.c LIBRARY Threads::Threads)
target_link_libraries(test_host_loading PRIVATE ${CMAKE_DL_LIBS})

# Libraries of that host, with OpenMP of their own. One links Tenon too.
foreach(name regions regions_with_tenon)
  add_library(${name} MODULE regions.c)
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  string(TOUPPER ${name} upper)
  target_compile_definitions(test_host_loading PRIVATE ${upper}_PATH="$<TARGET_FILE:${name}>")
endforeach()
target_link_libraries(regions_with_tenon PRIVATE tenon)
target_link_options(regions_with_tenon PRIVATE LINKER:--no-as-needed)
target_compile_definitions(test_host_loading PRIVATE TAPP_PATH="$<TARGET_FILE:tenon_tapp>")
add_dependencies(test_host_loading regions regions_with_tenon tenon_tapp)
