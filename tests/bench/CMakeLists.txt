# These tests run the program tenon-bench, on the real library and on one that spoils results.
add_library(faulty_plugin MODULE faulty_plugin.c)
target_compile_definitions(faulty_plugin PRIVATE TENON_PLUGIN_PATH="$<TARGET_FILE:tenon>")
target_link_libraries(faulty_plugin PRIVATE tenon_headers ${CMAKE_DL_LIBS} m)
set_target_properties(faulty_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name cases commands options)
  tenon_add_test(bench_${name} test_${name}.c program.c LIBRARY tenon_headers)
  target_compile_definitions(test_bench_${name} PRIVATE
    BENCH_PATH="$<TARGET_FILE:tenon-bench>" FAULTY_PLUGIN_PATH="$<TARGET_FILE:faulty_plugin>")
  add_dependencies(test_bench_${name} tenon-bench faulty_plugin)
  # On bad input the program exits at once, and frees nothing.
  set_tests_properties(bench_${name} PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endforeach()
