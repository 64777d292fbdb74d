tenon_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
foreach(test cancel cancel_planning)
  target_link_options(test_schedule_${test} PRIVATE LINKER:--wrap=clock_gettime)
endforeach()
