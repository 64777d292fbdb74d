target_sources(tenon_core PRIVATE bytes.c features.c grid.c openblas.c pass.c product.c
                                  staging.c target.c tiled.c tuning.c)

# Of each dtype that has microkernels: REAL_BYTES, PARTS and INTEGER, or else its compute type.
set(TENON_COMPUTE_TYPES f32=4,1,0 f64=8,1,0 c64=4,2,0 c128=8,2,0 i32=4,1,1 i64=8,1,1 CACHE INTERNAL "")
set(TENON_NARROW_DTYPES f16=f32 bf16=f32 i8=i32 u8=i32 i16=i32 CACHE INTERNAL "")

# Compiles the microkernels for one ISA and each of its DTYPES, with its FLAGS, as the object
# libraries <prefix>_<dtype>, and adds their objects to <prefix>_objects. dots_<dtype> stands
# for the dot products into that compute type, and expanded_<dtype> for the same by multiply-adds.
# <semiring>_<dtype> stands for that dtype in another semiring.
function(tenon_add_microkernels prefix isa)
  cmake_parse_arguments(PARSE_ARGV 2 own "" "" "DTYPES;FLAGS")
  set(objects ${${prefix}_objects})
  # In every build type: -O3 only clones their loops, and -O0 leaves megabytes of dead code.
  set(effort -O2)
  if(isa IN_LIST TENON_IDLE_ISAS AND prefix STREQUAL tenon_${isa})
    set(effort $<IF:$<C_COMPILER_ID:GNU>,-Og,-O0> -DTN_ROLLED_KERNELS)
  elseif(TENON_SANITIZE)
    # Marking the scope of every inlined variable would be much of their time.
    set(effort -O1 $<$<C_COMPILER_ID:GNU>:-fno-sanitize-address-use-after-scope>)
  endif()
  if(TENON_FUZZ)
    # The planner's branches guide the fuzzers. Counting the kernels' would only slow them down.
    list(APPEND effort -fno-sanitize=fuzzer-no-link)
  endif()
  foreach(dtype IN LISTS own_DTYPES)
    set(name ${prefix}_${dtype})
    set(source table.c program.c small.c)
    set(compute ${dtype})
    set(special "")
    set(semiring ORDINARY)
    if(";${TENON_NARROW_DTYPES}" MATCHES ";${dtype}=([^;]+)")
      set(source narrow.c)
      set(compute ${CMAKE_MATCH_1})
      string(TOUPPER ${dtype} upper)
      set(special NARROW=TN_${upper} PLAIN_TABLE_NAME=tn_${isa}_${compute})
    elseif(dtype MATCHES "^(dots|expanded)_(.+)")
      set(source dots.c)
      set(compute ${CMAKE_MATCH_2})
      string(COMPARE EQUAL ${CMAKE_MATCH_1} expanded expanded)
      set(special DOTS EXPANDED=${expanded} EXPANDED_TABLE_NAME=tn_${isa}_expanded_f32
                  PLAIN_TABLE_NAME=tn_${isa}_f32)
    elseif(dtype MATCHES "^(.+)_(f..)$")
      set(source table.c program.c)
      set(compute ${CMAKE_MATCH_2})
      string(TOUPPER ${CMAKE_MATCH_1} semiring)
      set(special IN_SEMIRING=1 IS_${semiring} PLAIN_TABLE_NAME=tn_${isa}_${compute})
    endif()
    string(REGEX MATCH "${compute}=(.),(.),(.)" row "${TENON_COMPUTE_TYPES}")
    list(TRANSFORM source PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/micro/)
    add_library(${name} OBJECT ${source})
    target_link_libraries(${name} PRIVATE tenon_headers)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${name} PRIVATE ISA_HEADER="kernels/simd/${isa}.h" ${special}
      REAL_BYTES=${CMAKE_MATCH_1} PARTS=${CMAKE_MATCH_2} INTEGER=${CMAKE_MATCH_3}
      "SEMIRING=(+TENON_${semiring})" # the sign lets clang-tidy accept a comparison with that name
      TABLE_NAME=tn_${isa}_${dtype} SMALL_NAME=tn_${isa}_${dtype}_small
      PROGRAM_NAME=tn_${isa}_${dtype}_program)
    # Their vectors are explicit. A compiler would add some of its own, for bookkeeping.
    target_compile_options(${name} PRIVATE ${effort} -fno-tree-vectorize -fno-tree-slp-vectorize
                                           ${own_FLAGS})
    # GCC would load what several accesses need before it knows which it is, and spill that.
    set_source_files_properties(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/micro/program.c PROPERTIES
      COMPILE_OPTIONS "-fno-jump-tables;$<$<C_COMPILER_ID:GNU>:-fno-code-hoisting;-fno-tree-pre>")
    # Linters see every dtype in one ISA, and every ISA in a few dtypes.
    if(NOT "${isa}_${dtype}" MATCHES "^avx2_|_(c64|f16|dots_f32|expanded_f32|log_f64)$")
      set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    list(APPEND objects $<TARGET_OBJECTS:${name}>)
  endforeach()
  set(${prefix}_objects ${objects} PARENT_SCOPE)
endfunction()

set(floating f32 f64 c64 c128)
set(semirings max_plus_f32 max_plus_f64 min_plus_f32 min_plus_f64 log_f32 log_f64)
tenon_add_microkernels(tenon_generic generic DTYPES ${floating} ${semirings} i32 i64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(narrow f16 bf16 i8 u8 i16)
  # GCC would take the minimum of two counts in vector registers, which slows a short strip.
  set(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma $<$<C_COMPILER_ID:GNU>:-mno-stv>)
  tenon_add_microkernels(tenon_avx2 avx2 DTYPES ${floating} ${semirings} i32 i64 ${narrow} dots_i32
                         FLAGS -mavx2 -mfma -mf16c)
  tenon_add_microkernels(tenon_avx512 avx512 DTYPES ${floating} ${semirings} ${narrow}
                         FLAGS ${avx512})
  tenon_add_microkernels(tenon_avx512 avx512 DTYPES dots_f32 expanded_f32
                         FLAGS ${avx512} -mavx512bf16)
  tenon_add_microkernels(tenon_avx512 avx512 DTYPES dots_i32 FLAGS ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  tenon_add_microkernels(tenon_neon neon DTYPES ${floating} f16 bf16)
endif()
target_sources(tenon_core PRIVATE ${tenon_generic_objects} ${tenon_avx2_objects}
                                  ${tenon_avx512_objects} ${tenon_neon_objects})
