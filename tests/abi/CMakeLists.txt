# v1/tenon.h is the header as first released, and test_host.c a program written against it. They
# stand for the hosts that exist: mend the library, never them.
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/v1/tenon.h digest)
if(NOT digest STREQUAL 58b0972275d167dab48d0d2239169c083f20471dfcef922d5883d44d9a123085)
  message(FATAL_ERROR "tests/abi/v1/tenon.h is frozen, but has been changed")
endif()

tenon_add_test(abi_host test_host.c LIBRARY tenon)
target_link_libraries(test_abi_host PRIVATE ${CMAKE_DL_LIBS})
tenon_add_test(abi_layout test_layout.c LIBRARY tenon)

foreach(library tenon tenon_tapp tenon_ort)
  if(TARGET ${library} AND NOT TENON_SANITIZE)
    add_test(NAME abi_exports_${library}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-exports ${CMAKE_NM} $<TARGET_FILE:${library}>
                     ${CMAKE_CURRENT_SOURCE_DIR}/${library}.symbols)
    add_test(NAME abi_no_tls_${library}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-no-tls ${CMAKE_READELF}
                     $<TARGET_FILE:${library}>)
  endif()
endforeach()
