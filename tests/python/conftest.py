"""Fixtures that the Python tests share."""

import os
import re
import subprocess
import sys
from importlib.metadata import metadata

import numpy as np
import pytest

import tenon
from tenon._patch import takeover

SEED = 20240229
HOSTS = {name.replace("-", "_") for name in metadata("tenon-cpu").get_all("Provides-Extra")}


def _with_missing_host(report):
    """A test that imports a missing host is skipped, or fails if `CI` is set."""
    ends = r"^E +ModuleNotFoundError: No module named '(\w+)'\Z"
    skips = r"could not import .*No module named '(\w+)'"
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    missing = re.search(skips if report.skipped else ends, text, re.M)
    if missing and missing[1] in HOSTS:
        reason = f"{missing[1]} is not installed"
        if os.environ.get("CI"):
            report.outcome, report.longrepr = "failed", f"{reason}, and CI is set"
        elif isinstance(report, pytest.CollectReport):
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, reason)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _with_missing_host((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _with_missing_host((yield))


@pytest.fixture(autouse=True)
def _subnormal_numbers():
    """Code that PyTorch 2.5 compiles has the thread flush them to zero from then on."""
    yield
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.fixture
def any_size():
    takeover.take_any_size(True)
    yield
    takeover.take_any_size(False)


@pytest.fixture
def rng():
    print(f"seed: {SEED}")
    return np.random.default_rng(SEED)


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"])
def dtype(request):
    return np.dtype(request.param)


def _usable_isas():
    for isa in ("generic", "neon", "avx2", "avx512"):
        try:
            yield tenon.Session(isa=isa).info()["isa"]
        except ValueError:
            continue


@pytest.fixture(params=list(_usable_isas()))
def session(request):
    return tenon.Session(isa=request.param, threads=3)


@pytest.fixture
def integers(rng):
    """Makes arrays of small whole numbers, on which every order of summation is exact."""

    def make(shape, dtype="float64"):
        values = rng.integers(-3, 4, shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * rng.integers(-3, 4, shape)
        return np.array(values, dtype)

    return make


@pytest.fixture
def strided(rng, integers):
    """Makes views with permuted axes, gaps and strides of either sign."""

    def make(shape, dtype):
        order = rng.permutation(len(shape))
        steps = rng.choice([1, 1, -1, 2, -3], len(shape))
        base = integers([shape[i] * abs(steps[i]) for i in order], dtype)
        return base.transpose(np.argsort(order))[(..., *(slice(None, None, s) for s in steps))]

    return make


def _swapped(x):
    return x.astype(x.dtype.newbyteorder())


def _unaligned(x):
    view = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), offset=1)
    view[...] = x
    return view


def _odd_strides(x):
    """A field of a record: aligned if it is complex, but 1.5 elements apart."""
    records = np.zeros(x.shape, [("value", x.dtype), ("gap", f"V{x.itemsize // 2}")])
    records["value"] = x
    return records["value"]


def _subclass(x):
    return x.copy().view(type("Subclass", (np.ndarray,), {}))


@pytest.fixture(params=[_swapped, _unaligned, _odd_strides, _subclass])
def awkward(request):
    """Copies an array into a form that the extension cannot use as it is."""
    return request.param


@pytest.fixture
def run_python():
    """Runs code in a fresh interpreter, with more environment variables."""

    def run(code, **variables):
        command = [sys.executable, "-c", code]
        env = os.environ | variables
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    return run
