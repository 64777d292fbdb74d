tenon_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_link_options(test_schedule_cancel PRIVATE LINKER:--wrap=clock_gettime)
