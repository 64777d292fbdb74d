# A project of its own, which knows Tenon only as an installed package.
cmake_minimum_required(VERSION 3.20)
project(host LANGUAGES C)

find_package(tenon 0.1 REQUIRED)

add_executable(host host.c)
target_link_libraries(host PRIVATE tenon::tenon)

add_library(headers_only OBJECT host.c)
target_link_libraries(headers_only PRIVATE tenon::headers)
