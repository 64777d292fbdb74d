# `cmake --install`: the libraries, their headers, tenon-bench, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)

# Keeps the path to an hwloc or OpenMP runtime that lies outside the system's directories.
set_target_properties(tenon PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(tenon_tapp INTERFACE
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tenon>)
install(TARGETS tenon tenon_tapp tenon_headers EXPORT tenon-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/tenon.h TYPE INCLUDE)
install(FILES plugin/tapp/tapp.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tenon)
install(DIRECTORY ${PROJECT_BINARY_DIR}/plugin/tapp/include/tapp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tenon)
if(TARGET tenon_ort)
  install(TARGETS tenon_ort LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(FILES LICENSE TYPE DOC)
if(TARGET tenon-bench)
  install(TARGETS tenon-bench)
endif()

install(EXPORT tenon-targets NAMESPACE tenon:: DESTINATION ${package_dir})
configure_file(cmake/tenon-config.cmake.in cmake/tenon-config.cmake @ONLY)
write_basic_package_version_file(cmake/tenon-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cmake/tenon-config.cmake
              ${PROJECT_BINARY_DIR}/cmake/tenon-config-version.cmake DESTINATION ${package_dir})

# Paths relative to the .pc file stay right under `--prefix`, and when the tree is moved.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenon.pc.in cmake/tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cmake/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
