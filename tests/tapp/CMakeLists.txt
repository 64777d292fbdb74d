tenon_add_test(tapp test_tapp.c LIBRARY tenon_tapp)
target_link_libraries(test_tapp PRIVATE tenon)
tenon_add_test(tapp_standard test_standard.c LIBRARY tenon_tapp)
target_link_libraries(test_tapp_standard PRIVATE tenon)
