if(TENON_SANITIZE OR CMAKE_CROSSCOMPILING)
  return() # these hosts are built and run the plain way
endif()

# Each test installs this build under a temporary prefix, and uses it as a host would.
foreach(route cmake pkg-config header manual)
  add_test(NAME install_${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${route}
                                         ${PROJECT_BINARY_DIR})
  # Every `cmake --install` rewrites the build's install_manifest.txt.
  set_tests_properties(install_${route} PROPERTIES RESOURCE_LOCK install
                       ENVIRONMENT "CC=${CMAKE_C_COMPILER};CMAKE=${CMAKE_COMMAND}")
endforeach()

# Puts the host under the project's warnings and into the compilation database.
add_library(install_host OBJECT host/host.c)
target_link_libraries(install_host PRIVATE tenon_headers)
