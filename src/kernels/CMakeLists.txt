target_sources(tenon_core PRIVATE bytes.c grid.c map.c openblas.c product.c staging.c target.c
                                  tiled.c tuning.c)

# Compiles the microkernels for one ISA, once for each dtype, as the object libraries
# <prefix>_<dtype>, and lists their objects in <prefix>_objects. Further arguments are flags.
function(tenon_add_microkernels prefix isa)
  set(dtypes f32 f64 c64 c128)
  set(real_bytes 4 8 4 8)
  set(parts 1 1 2 2)
  foreach(each IN ZIP_LISTS dtypes real_bytes parts)
    set(name ${prefix}_${each_0})
    add_library(${name} OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/micro/table.c)
    target_link_libraries(${name} PRIVATE tenon_headers)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${name} PRIVATE ISA_HEADER="kernels/simd/${isa}.h"
      REAL_BYTES=${each_1} PARTS=${each_2} TABLE_NAME=tn_${isa}_${each_0})
    # In every build type: -O3 only clones their loops, and -O0 leaves megabytes of dead code.
    target_compile_options(${name} PRIVATE -O2 ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:${name}>)
  endforeach()
  set(${prefix}_objects ${objects} PARENT_SCOPE)
endfunction()

tenon_add_microkernels(tenon_generic generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  tenon_add_microkernels(tenon_avx2 avx2 -mavx2 -mfma)
  tenon_add_microkernels(tenon_avx512 avx512 -mavx512f -mavx512vl -mavx512dq -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  tenon_add_microkernels(tenon_neon neon)
endif()
target_sources(tenon_core PRIVATE ${tenon_generic_objects} ${tenon_avx2_objects}
                                  ${tenon_avx512_objects} ${tenon_neon_objects})
