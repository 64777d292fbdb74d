# The example needs Tenon's header but does not link to the library.
add_executable(tenon-example-host host.c)
target_link_libraries(tenon-example-host PRIVATE tenon_headers ${CMAKE_DL_LIBS})

add_test(NAME example_host COMMAND tenon-example-host $<TARGET_FILE:tenon>)
set_tests_properties(example_host PROPERTIES PASS_REGULAR_EXPRESSION
                                             "\\[\\[58, 64\\], \\[139, 154\\]\\]")

if(TARGET tenon_ort AND ONNXRUNTIME_LIBRARY)
  add_executable(tenon-example-onnxruntime onnxruntime.c)
  target_link_libraries(tenon-example-onnxruntime PRIVATE tenon_ort_headers ${ONNXRUNTIME_LIBRARY})
endif()
