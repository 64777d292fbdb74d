# tenon-bench: a host that loads the library with dlopen and uses only its function table.

# The suites are compiled in, so the program needs no data files.
file(GLOB suite_files CONFIGURE_DEPENDS suites/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${suite_files})
set(suite_entries "")
foreach(path IN LISTS suite_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text "${text}")
  string(APPEND suite_entries "{\"${name}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT suites.c @ONLY CONTENT
     "#include \"cases/suites.h\"\nconst suite suites[] = {\n@suite_entries@{0}};\n")

# A folder includes only from those listed before it.
add_executable(tenon-bench
  base/arguments.c base/memory.c base/messages.c
  cases/case.c cases/format.c cases/parse.c cases/random.c cases/source.c
  measure/check.c measure/machine.c measure/plugin.c measure/timing.c measure/workload.c
  report/table.c report/tally.c
  baseline/baseline.c baseline/blas.c baseline/permute.c
  commands/group.c commands/info.c commands/main.c commands/overhead.c commands/regret.c
  commands/request.c commands/run.c commands/simulate.c
  ${CMAKE_CURRENT_BINARY_DIR}/suites.c ${PROJECT_SOURCE_DIR}/src/kernels/features.c)
target_include_directories(tenon-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tenon-bench PRIVATE tenon_headers OpenMP::OpenMP_C ${CMAKE_DL_LIBS} m)
# iconv is part of glibc, but a library of its own in a conda environment.
find_package(Iconv REQUIRED)
target_link_libraries(tenon-bench PRIVATE Iconv::Iconv)
# Unoptimized, the FMA peak and the baseline would flatter Tenon.
set_source_files_properties(measure/machine.c baseline/permute.c PROPERTIES COMPILE_OPTIONS -O3)

file(RELATIVE_PATH library_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(tenon-bench PRIVATE INSTALLED_LIBRARY_DIRECTORY="${library_directory}")

# For fit.py, which builds it.
add_library(tenon_probe MODULE EXCLUDE_FROM_ALL fitting/probe.c)
target_link_libraries(tenon_probe PRIVATE tenon_core)
