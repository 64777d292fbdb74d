# The linker sends the library's requests for resources through shortage.c.
tenon_add_test(faults test_faults.c calls.c shortage.c)
foreach(name malloc calloc aligned_alloc free mmap munmap pthread_create fopen dlopen
             hwloc_topology_init hwloc_topology_load)
  target_link_options(test_faults PRIVATE LINKER:--wrap=${name})
endforeach()
