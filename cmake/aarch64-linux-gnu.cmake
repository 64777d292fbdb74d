# Cross-compiles with Debian's toolchain, and runs the tests under qemu-user. TENON_ARM_ROOT is a
# tree of unpacked arm64 packages: scripts/test-ports makes one.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENON_ARM_ROOT)

set(libraries ${TENON_ARM_ROOT}/usr/lib/aarch64-linux-gnu)
set(search_path ${libraries}:${TENON_ARM_ROOT}/lib/aarch64-linux-gnu:${libraries}/openblas-openmp)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TENON_ARM_ROOT})
set(CMAKE_FIND_ROOT_PATH ${TENON_ARM_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_C_FLAGS_INIT "-isystem ${TENON_ARM_ROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${libraries} -Wl,-rpath-link,${search_path}")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu
                                  -E LD_LIBRARY_PATH=${search_path})
