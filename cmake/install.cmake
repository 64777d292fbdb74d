# `cmake --install`: the libraries, their headers, tenon-bench, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)

# Keeps the path to an hwloc or OpenMP runtime that lies outside the system's directories.
set_target_properties(tenon PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(tenon_tapp INTERFACE
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tenon>)
install(TARGETS tenon tenon_tapp tenon_headers EXPORT tenon-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/tenon.h include/tenon.hpp TYPE INCLUDE)
# For hosts that have none of their own. In its usual place it would replace theirs.
file(REAL_PATH ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h dlpack_header)
install(FILES ${dlpack_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tenon)
# A compiled module serves one compiler, so these are sources.
install(DIRECTORY bindings/fortran bindings/rust DESTINATION ${CMAKE_INSTALL_DATADIR}/tenon
        PATTERN target EXCLUDE)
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
file(RELATIVE_PATH package_datadir ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tenon
     ${CMAKE_INSTALL_FULL_DATADIR}/tenon)
configure_file(cmake/tenon-config.cmake.in cmake/tenon-config.cmake @ONLY)
write_basic_package_version_file(cmake/tenon-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cmake/tenon-config.cmake
              ${PROJECT_BINARY_DIR}/cmake/tenon-config-version.cmake DESTINATION ${package_dir})

# Paths relative to the .pc file stay right under `--prefix`, and when the tree is moved.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH pc_datadir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_DATADIR}/tenon)
configure_file(cmake/tenon.pc.in cmake/tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cmake/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
