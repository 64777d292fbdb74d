# Some targets fill in structs by position, as hosts do that were written before the structs grew.
add_compile_options(-Wno-missing-field-initializers)

# Without TENON_FUZZ they are only compiled, which puts them under the warnings and the linters.
add_custom_target(fuzzers)
foreach(name tensors subscripts paths settings)
  if(TENON_FUZZ)
    add_executable(fuzz_${name} ${name}.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE tenon_core)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
