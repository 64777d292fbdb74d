tenon_add_test(faults test_faults.c calls.c shortage.c)
tenon_add_test(faults_networks test_networks.c shortage.c)

tenon_add_test(faults_tapp test_tapp.c shortage.c $<TARGET_OBJECTS:tenon_tapp>)
target_include_directories(test_faults_tapp PRIVATE ${PROJECT_SOURCE_DIR}/plugin/tapp)
add_dependencies(test_faults_tapp tenon_tapp)

# The linker sends the library's requests for resources through shortage.c.
foreach(name malloc calloc aligned_alloc free mmap munmap pthread_create fopen dlopen
             hwloc_topology_init hwloc_topology_load)
  foreach(test faults faults_networks faults_tapp)
    target_link_options(test_${test} PRIVATE LINKER:--wrap=${name})
  endforeach()
endforeach()
