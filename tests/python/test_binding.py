"""Memory, the GIL, settings and the package's contents."""

import contextlib
import gc
import importlib.metadata
import shutil
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

PACKAGE = Path(tenon.__file__).parent

CALLS = {
    "einsum": lambda x, y: tenon.einsum("ij,jk->ik", x, x),
    "einsum into": lambda x, y: tenon.einsum("ij,jk->ik", x, x, out=y),
    "axpby": lambda x, y: tenon.axpby(1, x, 1, y),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@contextlib.contextmanager
def tracing():
    """Traces what Python and NumPy allocate, which leaves out Tenon's pool."""
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()


@each_call
def test_strided_arrays_are_not_copied(call):
    x, y = np.ones((400, 200))[::-2].T, np.ones((200, 400))[:, ::2]
    with tracing():
        call(x, y)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10


@each_call
@pytest.mark.parametrize(
    "x",
    [np.ones((4, 4)), np.ones((100, 100)), np.ones((4, 4), "float32"), np.ones((5, 4))],
    ids=["small", "pooled", "converted", "refused"],
)
def test_calls_leak_nothing(call, x):
    y = np.ones((x.shape[1], x.shape[1]))

    def repeat():
        for _ in range(200):
            with contextlib.suppress(ValueError):
                call(x, y)
        gc.collect()
        return sys.getrefcount(x), sys.getrefcount(y), tracemalloc.get_traced_memory()[0]

    with tracing():
        before, after = repeat(), repeat()
    assert after[:2] == before[:2]
    assert after[2] - before[2] < 200 * 16


@pytest.mark.parametrize("extent", [3, 300])
def test_a_result_is_writable_and_outlives_later_calls(extent):
    x = np.ones(extent)
    view = tenon.einsum("i,j->ij", x, x)[1:]
    tenon.einsum("i,j->ij", x, 2 * x)
    view += 2
    assert_array_equal(view, 3)


def test_a_large_result_returns_to_the_pool_and_counts_against_the_limit(run_python):
    code = """if True:
        import numpy as np, tenon
        x = np.ones(1024)
        for _ in range(20):
            tenon.einsum("i,j->ij", x, x)
        print("freed")
        kept = [tenon.einsum("i,j->ij", x, x) for _ in range(20)]
    """
    result = run_python(code, TENON_MEMORY_LIMIT="64M")
    assert result.stdout == "freed\n"
    assert "MemoryError" in result.stderr


def lets_another_thread_run(call, attempts):
    """With forced switches put off, a waiting thread runs only if the call releases the GIL."""
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        return any(call() is not None and bool(ran) for _ in range(attempts))
    finally:
        thread.join()
        sys.setswitchinterval(interval)


@each_call
@pytest.mark.parametrize(("extent", "is_long"), [(4, False), (300, True)])
def test_only_long_calls_release_the_gil(call, extent, is_long):
    x, y = np.ones((2, extent, extent))
    assert lets_another_thread_run(lambda: call(x, y), 20_000) == is_long


def test_threads_may_call_at_once(integers):
    matrices = [integers((100 + i, 100 + i)) for i in range(32)]
    with ThreadPoolExecutor(8) as executor:
        squares = list(executor.map(lambda x: tenon.einsum("ij,jk", x, x), matrices))
    for x, square in zip(matrices, squares, strict=True):
        assert_array_equal(square, x @ x)


def test_a_bad_setting_fails_each_call_until_it_is_mended(run_python):
    code = """if True:
        import os, tenon
        try:
            tenon.einsum("i->", [1.0, 2.0])
        except ValueError as error:
            print(error)
        os.environ["TENON_NUM_THREADS"] = "2"
        print(tenon.einsum("i->", [1.0, 2.0]))
    """
    message, value = run_python(code, TENON_NUM_THREADS="many").stdout.splitlines()
    assert "TENON_NUM_THREADS" in message
    assert value == "3.0"


def test_the_library_is_the_one_in_the_package(run_python, tmp_path):
    library = shutil.copytree(PACKAGE, tmp_path / "tenon") / "libtenon.so"
    code = "import tenon; print(open('/proc/self/maps').read())"
    assert str(library) in run_python(code, PYTHONPATH=str(tmp_path)).stdout
    library.unlink()
    error = run_python(code, PYTHONPATH=str(tmp_path)).stderr
    assert f"ImportError: cannot load Tenon's library: {library}" in error


def test_the_distribution_has_the_version_of_the_library():
    assert importlib.metadata.version("tenon-cpu") == tenon.__version__


def test_the_package_ships_its_types():
    assert {"py.typed", "_core.pyi"} <= {path.name for path in PACKAGE.iterdir()}
