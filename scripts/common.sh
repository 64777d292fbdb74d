# shellcheck shell=bash
# Sourced by the scripts beside it: installs what is missing, and configures and builds in build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv=$PWD/build/venv
conda=$PWD/build/conda
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(OMP_NUM_THREADS='' nproc)}

# Debian's names.
build_packages=(gcc libc6-dev make cmake pkg-config libhwloc-dev libdlpack-dev
    libopenblas-openmp-dev)
test_packages=("${build_packages[@]}" g++ binutils check libomp-dev python3-dev python3-venv)
# shellcheck disable=SC2034
lint_packages=("${test_packages[@]}" clang-format clang-tidy)

onnxruntime_package='onnxruntime-cpp=1.24.2=*cpu*'
conda_packages=(python=3.12 pytorch-cpu "$onnxruntime_package")

say() {
    printf '==> %s\n' "$*"
}

# Succeeds if the compiler finds this header.
has_header() {
    # shellcheck disable=SC2086
    ${CC:-cc} ${CPPFLAGS:-} ${CFLAGS:-} -E -include "$1" -x c /dev/null
}

# Succeeds if what a package provides is here, wherever it came from.
has_package() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    g++) command -v "${CXX:-c++}" ;;
    libc6-dev) has_header stdio.h ;;
    libdlpack-dev) has_header dlpack/dlpack.h ;;
    libhwloc-dev) has_header hwloc.h || pkg-config --exists hwloc ;;
    libopenblas-openmp-dev) pkg-config --exists openblas ;;
    check) pkg-config --exists check ;;
    binutils) command -v nm ;;
    libomp-dev)
        compgen -G '/usr/lib/llvm-*/lib/clang/*/include/omp.h' ||
            clang -E -include omp.h -x c /dev/null
        ;;
    libclang-rt-dev) compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*" ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) test -f /usr/aarch64-linux-gnu/include/stdio.h ;;
    libeigen3-dev) pkg-config --exists eigen3 ;;
    libxtensor-dev) pkg-config --exists xtensor ;;
    rust-clippy) cargo clippy --version ;;
    rustfmt) cargo fmt --version ;;
    qemu-user) command -v qemu-aarch64 ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev)
        test -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
        ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# Installs those of the packages that are missing, or lists them and exits where it cannot.
install_missing() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Missing packages: ${missing[*]}"
    if ! command -v apt-get >/dev/null; then
        echo "These are Debian's names. Install their equivalents: see docs/building.md." >&2
        exit 1
    fi
    if (($(id -u) != 0)); then
        if ! command -v sudo >/dev/null || ! sudo true; then
            echo "Installing them needs root: apt-get install ${missing[*]}" >&2
            echo "Without root, use a conda environment: see docs/building.md." >&2
            exit 1
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing them with apt-get"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# The same, but one script at a time.
need() {
    (
        flock 9
        install_missing "$@"
    ) 9<scripts/common.sh
}

# conda_create PREFIX ARGUMENT... makes an environment from conda-forge, one script at a time. Fails
# if there is no tool for that.
conda_create() {
    local tool
    tool=$(command -v micromamba || command -v conda) || return
    flock scripts/requirements.txt "$tool" create --yes --quiet --prefix "$1" --override-channels \
        --channel conda-forge "${@:2}" || exit
}

# Makes $conda with these packages, likewise.
need_conda() {
    [[ $(cat "$conda/packages.txt" 2>/dev/null) == "$*" ]] && return
    command -v micromamba >/dev/null || command -v conda >/dev/null || return
    say "Installing into ${conda#"$PWD/"}: $*"
    rm -rf "$conda" "$venv"
    conda_create "$conda" "$@"
    echo "$*" >"$conda/packages.txt"
}

# make_venv REQUIREMENTS [PIP OPTION]... makes $venv, unless it is there with those requirements. It
# sees the packages of $conda, if that exists.
make_venv() {
    local python=(python3 -m venv)
    [[ -d $conda ]] && python=("$conda/bin/python" -m venv --system-site-packages)
    [[ $(cat "$venv/requirements.txt" 2>/dev/null) == "$1" ]] && "$venv/bin/python" -c '' && return
    say "Installing Python packages into ${venv#"$PWD/"}"
    "${python[@]}" --clear "$venv"
    echo "$1" >"$venv/wanted.txt"
    pip_install -r "$venv/wanted.txt" "${@:2}"
    mv "$venv/wanted.txt" "$venv/requirements.txt"
}

# PyTorch comes from conda-forge, whose CPU build is a small part of the size of PyPI's.
need_venv() {
    need_conda "${conda_packages[@]}" || true
    make_venv "$(<scripts/requirements.txt)"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# install_tenon LIBRARY [PIP OPTION]... installs this checkout's package, around a ready library.
install_tenon() {
    pip_install --no-deps --force-reinstall --config-settings=cmake.define.TENON_PYTHON_LIBRARY="$1" \
        "${@:2}" .
}

# Its arguments go to CMake. Scripts take turns to configure and to build there.
configure() {
    say "Configuring in build/"
    mkdir -p build
    flock build cmake -S . -B build --log-level=WARNING "$@"
}

# with_tests COMMAND... runs a command that configures, with the options for every test.
with_tests() {
    (
        flock 9
        need_venv
    ) 9<scripts/test
    [[ -d $conda ]] && export ONNXRUNTIME_ROOT=${ONNXRUNTIME_ROOT:-$conda}
    "$@" -DTENON_TESTS=ON -DTENON_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python"
}

build() {
    say "Building"
    flock build cmake --build build --parallel "$jobs" "$@"
}

# The CMake option that spares optimizing kernels which this CPU cannot run.
idle_isas() {
    echo "-DTENON_IDLE_ISAS=$(grep -qsw avx512vl /proc/cpuinfo || echo avx512)"
}

# variant NAME [CMAKE ARGUMENT]... configures build/NAME, with warnings as errors.
variant() {
    say "Configuring in build/$1"
    cmake -S . -B "build/$1" --log-level=ERROR -DTENON_WERROR=ON -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF "$(idle_isas)" "${@:2}" >/dev/null
}

# build_variant NAME [TARGET]...
build_variant() {
    say "Building build/$1"
    cmake --build "build/$1" --parallel "$jobs" ${2:+--target} "${@:2}"
}

# test_variant NAME SCALE [CTEST ARGUMENT]... runs its tests, with SCALE times the usual rounds.
test_variant() {
    TENON_TEST_SCALE=$2 ctest --test-dir "build/$1" --parallel "$jobs" --output-on-failure \
        --timeout 300 --no-tests=error "${@:3}" | grep -v '^ *Start '
}

# choose "KNOWN NAMES" [NAME]... calls check_NAME for each of the names given, or else for all.
choose() {
    local name known=$1
    shift
    for name; do
        [[ " $known " == *" $name "* ]] && continue
        echo "Unknown name: $name. Allowed: $known" >&2
        exit 2
    done
    # shellcheck disable=SC2048
    for name in ${*:-$known}; do
        "check_${name//-/_}"
    done
}
