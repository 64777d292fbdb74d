# Too large and too long for every run, so CTest does not know it: scripts/test-scale runs it.
add_executable(test_scale test_scale.c)
target_link_libraries(test_scale PRIVATE tenon_test_support tenon)
set_target_properties(test_scale PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
