# The random problems once more, on AVX-512 kernels built over emulated intrinsics. Their objects
# come first on the link line, so the library's own are never pulled in.
option(TENON_EMULATE_AVX512 "Test the AVX-512 kernels over emulated intrinsics" ON)
if(TARGET tenon_avx512_f32 AND TENON_EMULATE_AVX512)
  tenon_add_microkernels(emulated_avx512 avx512 -I${CMAKE_CURRENT_SOURCE_DIR} -O1 -Wno-psabi)
  tenon_add_test(emulated_avx512 ../kernels/test_random.c usable.c ${emulated_avx512_objects})
  target_link_options(test_emulated_avx512 PRIVATE LINKER:--wrap=tn_isa_usable)
  set(scale 0.25)
  if(TENON_SANITIZE)
    set(scale 0.02)
  endif()
  set_tests_properties(emulated_avx512 PROPERTIES ENVIRONMENT TENON_TEST_SCALE=${scale})
endif()
