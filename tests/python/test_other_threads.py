"""Tenon beside the threads of OpenBLAS, of GNU's OpenMP runtime and of free-threaded Python."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CC = os.environ.get("CC", "cc")
LAUNCHER = "-m", "tenon"
SETTINGS = "OMP_", "GOMP_", "OPENBLAS_", "TENON_NUM_THREADS", "PYTHON_GIL", "LD_PRELOAD"


def python(*words, **variables):
    """The output of a process that has no other settings of threads than these. One that hangs
    is ended with its children."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)} | variables
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    with subprocess.Popen([sys.executable, *words], env=env, text=True, **options) as process:
        try:
            output = process.communicate(timeout=60)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail("it hangs")
    assert process.returncode == 0, output
    return output


@pytest.fixture
def build(tmp_path):
    """Compiles a shared library from C."""

    def run(source, *flags):
        path = str(tmp_path / f"lib{len(list(tmp_path.iterdir()))}.so")
        command = [CC, "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", path, "-x", "c", "-", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    return run


@pytest.fixture
def four_cpus(build):
    """The variable with which a process sees so many."""
    source = (Path(__file__).parent / "cpus.c").read_text()
    variables = {"LD_PRELOAD": build(source, "-DCPUS=4", "-ldl")}
    assert python("-c", "import os; print(os.cpu_count())", **variables) == "4\n"
    return variables


@pytest.fixture(scope="module")
def openblas():
    """The path of NumPy's, if it has threads of its own, as that of its wheel has."""
    pytest.importorskip("threadpoolctl")
    code = """if True:
        import numpy, threadpoolctl
        for x in threadpoolctl.threadpool_info():
            if x.get("threading_layer") == "pthreads":
                print(x["filepath"], end="")
    """
    return python("-c", code) or pytest.skip("NumPy has no OpenBLAS with threads of its own")


@pytest.fixture(scope="module")
def gnu_openmp():
    """The path of the compiler's libgomp. By its name alone, conda would give LLVM's runtime."""
    path = subprocess.check_output([CC, "-print-file-name=libgomp.so.1"], text=True).strip()
    return path if os.path.isabs(path) else pytest.skip("there is no libgomp")


@pytest.mark.parametrize("library", ["numpy", "scipy"])
@pytest.mark.parametrize("is_launched", [True, False], ids=["launcher", "patch"])
def test_an_lu_decomposition_ends(four_cpus, library, is_launched):
    pytest.importorskip(library)
    code = f"""if True:
        import numpy, {library}.linalg
        {"" if is_launched else "import tenon; tenon.patch()"}
        print({library}.linalg.inv(numpy.eye(500) + numpy.eye(500)[::-1] / 2).trace().round(6))
    """
    assert python(*LAUNCHER * is_launched, "-c", code, **four_cpus) == "666.666667\n"


MULTIPLIER = """
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum { N = 600, ROW_MAJOR = 101, AS_IS = 111 };
static void (*gemm)(int, int, int, int64_t, int64_t, int64_t, double, double *, int64_t, double *,
                    int64_t, double, double *, int64_t);
static double a[N * N], c[N * N];
static atomic_int products, wrong, stopping;
static pthread_t thread;

static void *multiply(void *nothing) {
    for (int i = 0; i < N * N; i++)
        a[i] = 1;
    for (; !stopping; products++) {
        gemm(ROW_MAJOR, AS_IS, AS_IS, N, N, N, 1, a, N, a, N, 0, c, N);
        wrong += c[0] != N || c[N * N - 1] != N;
    }
    return nothing;
}

void start(void *function) { gemm = function, pthread_create(&thread, 0, multiply, 0); }
int count(void) { return products; }
int stop(void) { return stopping = 1, pthread_join(thread, 0), wrong; }
"""


def test_a_patch_comes_and_goes_while_a_native_thread_is_in_openblas(build, openblas):
    code = f"""if True:
        import ctypes, numpy, tenon, time
        blas, host = ctypes.CDLL({openblas!r}), ctypes.CDLL({build(MULTIPLIER, "-pthread")!r})
        names = "scipy_cblas_dgemm64_", "cblas_dgemm64_", "cblas_dgemm"
        host.start(next(getattr(blas, x) for x in names if hasattr(blas, x)))
        while host.count() < 30:
            with tenon.patch():
                time.sleep(0.001)
        print(host.stop(), "wrong")
    """
    assert python("-c", code) == "0 wrong\n"


@pytest.mark.usefixtures("openblas")
def test_openblas_does_not_spin_after_a_product():
    """The first sleep lets the kernel charge the threads for the product itself."""
    code = """if True:
        import numpy, time
        a = numpy.ones((600, 600))
        a @ a
        time.sleep(0.02)
        before = time.process_time() - time.thread_time()
        time.sleep(0.3)
        print(time.process_time() - time.thread_time() - before)
    """
    assert float(python(*LAUNCHER, "-c", code)) < 0.001


REGION = """
int team(void) {
    int size = 0;
#pragma omp parallel num_threads(2) reduction(+ : size)
    size++;
    return size;
}
"""


def test_a_forked_child_may_enter_a_region_of_gnus_runtime(build, gnu_openmp):
    code = f"""if True:
        import ctypes, os
        ctypes.CDLL({gnu_openmp!r}, ctypes.RTLD_GLOBAL)
        host = ctypes.CDLL({build(REGION, "-fopenmp")!r}, ctypes.RTLD_GLOBAL)
        import numpy
        a = numpy.ones((600, 600))
        numpy.tensordot(a, a, 1)
        if not os.fork():
            os._exit(host.team())
        print("a team of", os.waitstatus_to_exitcode(os.wait()[1]))
    """
    words = "-W", "ignore::DeprecationWarning", *LAUNCHER, "-c", code
    output = python(*words, TENON_NUM_THREADS="2", TENON_VERBOSE="1")
    assert "threads=2" in output
    assert output.endswith("a team of 2\n")


@pytest.mark.parametrize("variables", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
@pytest.mark.usefixtures("openblas")
def test_the_programs_threads_and_children_are_not_pinned(variables):
    """A BLAS that uses OpenMP would pin them itself."""
    code = """if True:
        import numpy, os, subprocess, sys, threading
        a = numpy.ones((600, 600))
        numpy.tensordot(a, a, 1)
        show = "import os; print(os.sched_getaffinity(0), flush=True)"
        exec(show)
        thread = threading.Thread(target=exec, args=(show, {}))
        thread.start()
        thread.join()
        subprocess.run([sys.executable, "-c", show])
        import scipy.linalg, threadpoolctl
        print([x["num_threads"] for x in threadpoolctl.threadpool_info() if "blas" in x["prefix"]])
    """
    pytest.importorskip("scipy")
    assert python(*LAUNCHER, "-c", code, **variables) == python("-c", code, **variables)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
@pytest.mark.parametrize("words", [(), LAUNCHER], ids=["by name", "launcher"])
def test_the_gil_stays_off(words):
    code = """if True:
        import concurrent.futures, numpy, sys, tenon
        def is_right(n):
            a = numpy.ones((n, n))
            return all((x.einsum("ij,jk", a, a) == n).all() for x in (numpy, tenon))
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            print(all(pool.map(is_right, [*range(1, 100)] * 4)), sys._is_gil_enabled())
    """
    assert python(*words, "-c", code) == "True False\n"
