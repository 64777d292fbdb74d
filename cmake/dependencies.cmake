# Finds what the library is built on. OpenBLAS is not among them: it is opened at run time.

# A conda environment's compiler has its own C library, and must not be given the system's headers.
set(conda_prefix "$ENV{CONDA_PREFIX}")
cmake_path(IS_PREFIX conda_prefix "${CMAKE_C_COMPILER}" compiler_is_from_conda)
if(conda_prefix AND compiler_is_from_conda)
  list(APPEND CMAKE_PREFIX_PATH "${conda_prefix}")
endif()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# conda-forge's hwloc.pc requires a libxml-2.0.pc that is not installed with it.
pkg_check_modules(HWLOC QUIET IMPORTED_TARGET hwloc>=2.0)
if(NOT HWLOC_FOUND)
  find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
  find_library(HWLOC_LIBRARY hwloc REQUIRED)
  add_library(PkgConfig::HWLOC INTERFACE IMPORTED)
  target_include_directories(PkgConfig::HWLOC INTERFACE ${HWLOC_INCLUDE_DIR})
  target_link_libraries(PkgConfig::HWLOC INTERFACE ${HWLOC_LIBRARY})
endif()
