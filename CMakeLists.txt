cmake_minimum_required(VERSION 3.20)
project(tenon VERSION 0.1.0 DESCRIPTION "A multithreaded CPU backend for tensor frameworks"
        LANGUAGES C)

option(TENON_WERROR "Treat warnings as errors" OFF)
option(TENON_BENCH "Build tenon-bench and the examples" ON)
option(TENON_TESTS "Build the tests, which need Check" OFF)
option(TENON_PYTHON "Build the Python extension, which needs NumPy" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A product and a sum are fused only where the source says so, which keeps results reproducible.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wstrict-prototypes
                    $<$<BOOL:${TENON_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# What a host needs to compile against tenon.h.
add_library(tenon_headers INTERFACE)
target_include_directories(tenon_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(tenon_headers SYSTEM INTERFACE $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
set_target_properties(tenon_headers PROPERTIES EXPORT_NAME headers)

add_subdirectory(src)
add_subdirectory(plugin)
if(TENON_TESTS)
  enable_testing()
endif()
if(TENON_BENCH OR TENON_TESTS)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
if(TENON_PYTHON)
  add_subdirectory(python)
endif()
if(TENON_TESTS)
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
