"""Under the patch, NumPy's large arrays come from the pool."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

MIB = 1 << 20


def pooled_bytes(make):
    before = tenon.default_session().stats()["bytes_in_use"]
    x = make()
    return tenon.default_session().stats()["bytes_in_use"] - before if x.flags.owndata else -1


def test_large_arrays_are_pooled_in_every_thread_until_the_patch_is_undone():
    found, go = [], threading.Event()

    def allocate():
        go.wait()
        found.append(pooled_bytes(lambda: np.empty(MIB, "B")))

    early = threading.Thread(target=allocate, daemon=True)
    early.start()
    with tenon.patch():
        go.set()
        early.join()
        allocate()
        assert pooled_bytes(lambda: np.empty(1000)) == 0
        survivor = np.arange(MIB)
    allocate()
    assert found == [MIB, MIB, 0]
    before = tenon.default_session().stats()["bytes_in_use"]
    del survivor
    assert before - tenon.default_session().stats()["bytes_in_use"] == 8 * MIB


@pytest.mark.parametrize("size", [0, 10, 3 * MIB])
def test_a_pooled_array_can_be_resized(size):
    with tenon.patch():
        x = np.arange(MIB)
        x.resize(size, refcheck=False)
    assert_array_equal(x[:MIB], np.arange(min(size, MIB)))
    assert not x[MIB:].any()


def test_arrays_that_grow_as_they_are_read(tmp_path):
    expected = np.arange(50_000.0)
    expected.tofile(tmp_path / "numbers", " ")
    with tenon.patch():
        assert_array_equal(np.fromfile(tmp_path / "numbers", sep=" "), expected)
        assert_array_equal(np.fromiter(iter(range(50_000)), float), expected)


def test_zeros_are_zeros_in_memory_that_was_used():
    with tenon.patch():
        for size in (9000, 16_384, 17_001, MIB // 8, MIB + 1, 5 * MIB):
            for start in (size // 2, 0):
                np.empty(size)[start:] = 7
                assert not np.zeros(size).any()
            assert np.empty(size, object)[-1] is None


def test_zeros_stay_lazy(run_python):
    code = """if True:
        import resource, numpy as np, tenon
        tenon.patch()
        before = resource.getrusage(0).ru_maxrss
        arrays = [np.zeros(n << 17) for n in [1000] + [4] * 100]
        print((resource.getrusage(0).ru_maxrss - before) >> 10)
    """
    assert int(run_python(code).stdout) < 50


@pytest.mark.parametrize("function", ["empty", "zeros"])
def test_idle_memory_gives_way(run_python, function):
    code = f"""if True:
        import resource, numpy as np, tenon
        tenon.patch()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (800 << 20), -1))
        np.empty(500 << 17)
        print(tenon.default_session().stats()["bytes_idle"] >> 20)
        print(np.{function}(600 << 17).size >> 17)
        np.{function}(900 << 17)
    """
    done = run_python(code, TENON_POOL_LIMIT="1G")
    assert done.stdout.split() == ["512", "600"]
    assert "Unable to allocate 900. MiB" in done.stderr


def test_a_memory_limit_is_not_the_programs():
    code = "import numpy as np; print((np.ones((2000, 2000)).T + 1).sum())"
    command = [
        "env",
        "TENON_MEMORY_LIMIT=8M",
        sys.executable,
        "-m",
        "tenon",
        "--report",
        "-c",
        code,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "8000000.0\n"
    assert "Not patched: numpy.allocator" in done.stderr


def test_changing_shapes_in_threads_and_forks_leak_nothing():
    script = Path(__file__).parents[2] / "bench/soak.py"
    command = [sys.executable, "-m", "tenon", script, "--seconds", "3"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("0 bytes of the pool are in use\n")
