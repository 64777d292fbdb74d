tenon_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_link_options(test_session_interleaved PRIVATE LINKER:--wrap=tn_may_overlap)
target_link_options(test_session_hosts PRIVATE LINKER:--wrap=madvise)
