tenon_add_test(tapp test_tapp.c LIBRARY tenon_tapp)
target_link_libraries(test_tapp PRIVATE tenon)
