tenon_add_test(host_guest test_guest.c LIBRARY tenon)
target_link_libraries(test_host_guest PRIVATE OpenMP::OpenMP_C Threads::Threads)
tenon_add_test(host_footprint test_footprint.c LIBRARY tenon)
tenon_add_test(host_openblas test_openblas.c)

# This host must get Tenon and OpenMP from dlopen alone.
tenon_add_test(host_loading test_loading.c LIBRARY Threads::Threads)
target_link_libraries(test_host_loading PRIVATE ${CMAKE_DL_LIBS})
