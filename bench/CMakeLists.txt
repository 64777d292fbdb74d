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
     "#include \"source.h\"\nconst suite suites[] = {\n@suite_entries@{0}};\n")

add_executable(tenon-bench
  baseline.c blas.c case.c check.c machine.c main.c overhead.c permute.c plugin.c random.c
  regret.c report.c run.c simulate.c source.c timing.c util.c workload.c
  ${CMAKE_CURRENT_BINARY_DIR}/suites.c)
target_include_directories(tenon-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenon-bench PRIVATE tenon_headers OpenMP::OpenMP_C ${CMAKE_DL_LIBS} m)
# iconv is part of glibc, but a library of its own in a conda environment.
find_package(Iconv REQUIRED)
target_link_libraries(tenon-bench PRIVATE Iconv::Iconv)
# Unoptimized, the FMA peak and the baseline would flatter Tenon.
set_source_files_properties(machine.c permute.c PROPERTIES COMPILE_OPTIONS -O3)

file(RELATIVE_PATH library_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(tenon-bench PRIVATE INSTALLED_LIBRARY_DIRECTORY="${library_directory}")
