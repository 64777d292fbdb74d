# A project of its own, for scripts/test-bindings: all that uses the C++ and Fortran layers.
cmake_minimum_required(VERSION 3.20)
project(bindings LANGUAGES C CXX Fortran)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # Tenon's headers get the warnings too
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror $<$<COMPILE_LANGUAGE:Fortran>:-std=f2018>)

find_package(tenon 0.2 REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
include_directories(SYSTEM ${EIGEN_INCLUDE_DIR})

set(root ${PROJECT_SOURCE_DIR}/../../..)
file(GLOB sources test_* ${root}/examples/residual/* ${root}/bench/bindings/*
     ${PROJECT_BINARY_DIR}/manual/*)
list(FILTER sources EXCLUDE REGEX "\\.rs$")
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  string(REPLACE . _ name ${name})
  add_executable(${name} ${source})
  if(name MATCHES "f90$")
    target_link_libraries(${name} PRIVATE tenon::fortran)
  elseif(name MATCHES "loading")
    target_link_libraries(${name} PRIVATE tenon::headers ${CMAKE_DL_LIBS})
  else()
    target_link_libraries(${name} PRIVATE tenon::tenon)
  endif()
endforeach()
