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
test_packages=("${build_packages[@]}" g++ check python3-dev python3-venv)
# shellcheck disable=SC2034
lint_packages=("${test_packages[@]}" clang-format clang-tidy libomp-dev)

conda_packages=(python=3.12 pytorch-cpu 'onnxruntime-cpp=1.24.2=*cpu*')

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
    libomp-dev) clang-tidy /dev/null -- -x c -include omp.h ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev)
        test -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
        ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# Installs those of the packages that are missing, or lists them and exits where it cannot.
need() {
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

# Makes build/conda with these packages from conda-forge. Fails if there is no tool for that.
need_conda() {
    local tool
    tool=$(command -v micromamba || command -v conda) || return
    [[ $(cat "$conda/packages.txt" 2>/dev/null) == "$*" ]] && return
    say "Installing into build/conda: $*"
    rm -rf "$conda" "$venv"
    "$tool" create --yes --quiet --prefix "$conda" --override-channels --channel conda-forge "$@" ||
        exit
    echo "$*" >"$conda/packages.txt"
}

# Makes the virtual environment, unless it is there and as scripts/requirements.txt asks. PyTorch
# comes from conda-forge, whose CPU build is a small part of the size of PyPI's.
need_venv() {
    local python=(python3 -m venv)
    need_conda "${conda_packages[@]}" && python=("$conda/bin/python" -m venv --system-site-packages)
    cmp -s scripts/requirements.txt "$venv/requirements.txt" && "$venv/bin/python" -c '' && return
    say "Installing the Python tools into build/venv"
    "${python[@]}" --clear "$venv"
    pip_install -r scripts/requirements.txt
    cp scripts/requirements.txt "$venv/"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Its arguments go to CMake.
configure() {
    say "Configuring in build/"
    cmake -S . -B build --log-level=WARNING "$@"
}

configure_with_tests() {
    need_venv
    [[ -d $conda ]] && export ONNXRUNTIME_ROOT=${ONNXRUNTIME_ROOT:-$conda}
    configure -DTENON_TESTS=ON -DTENON_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" "$@"
}

build() {
    say "Building"
    cmake --build build --parallel "$jobs" "$@"
}
