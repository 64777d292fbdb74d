# The compiled part of the Python package: the extension, and the libtenon.so that it loads.
set(TENON_PYTHON_LIBRARY "" CACHE FILEPATH "A libtenon.so to bundle in place of building one")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB sources CONFIGURE_DEPENDS module.c core/*.c takeover/*.c)
Python_add_library(tenon_python MODULE WITH_SOABI ${sources})
target_include_directories(tenon_python PRIVATE .)
target_link_libraries(tenon_python PRIVATE tenon_headers Python::NumPy ${CMAKE_DL_LIBS} m)
# A small call passes through most of the files, so it gains by inlining across them.
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _core INTERPROCEDURAL_OPTIMIZATION ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# XLA's C interface is one header, which comes with jaxlib. Importing that would load all of XLA.
execute_process(COMMAND ${Python_EXECUTABLE} -c
                "import importlib.util as u; print(*u.find_spec('jaxlib').submodule_search_locations)"
                OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
target_include_directories(tenon_python SYSTEM PRIVATE $<$<BOOL:${jaxlib}>:${jaxlib}/include>)

if(TENON_PYTHON_LIBRARY)
  file(REAL_PATH ${TENON_PYTHON_LIBRARY} library)
else()
  set(library $<TARGET_FILE:tenon>)
  add_dependencies(tenon_python tenon)
endif()

install(TARGETS tenon_python DESTINATION tenon COMPONENT python EXCLUDE_FROM_ALL)
install(PROGRAMS ${library} DESTINATION tenon RENAME libtenon.so COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET tenon_ort)
  add_dependencies(tenon_python tenon_ort)
  install(TARGETS tenon_ort DESTINATION tenon COMPONENT python EXCLUDE_FROM_ALL)
endif()
