"""Workers that start a new interpreter are patched as their parent is."""

import os
import re
import subprocess
import sys

import pytest

PROGRAM = """
import sys

def work(_):
    was_loaded = "numpy" in sys.modules
    import numpy as np
    np.ones((500, 500)).T.copy()
    tenon = sys.modules.get("tenon")
    return bool(tenon and tenon.default_session().stats()["bytes_peak"]), was_loaded

if __name__ == "__main__":
    {}
"""

POOL = """import multiprocessing
    with multiprocessing.get_context("{}").Pool(1) as pool:
        print(*pool.apply(work, [0]))"""


def run(tmp_path, body, *launcher):
    (tmp_path / "program.py").write_text(PROGRAM.format(body))
    command = [sys.executable, *launcher, "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_multiprocessing(tmp_path, method):
    """NumPy still waits for the worker's own import."""
    assert run(tmp_path, POOL.format(method), "-m", "tenon") == ["True", "False"]


@pytest.mark.parametrize(("ending", "expected"), [("", "True"), (".undo()", "False")])
def test_a_patch_holds_for_workers_until_it_is_undone(tmp_path, ending, expected):
    body = f"import tenon; tenon.patch(){ending}; {POOL.format('spawn')}"
    assert run(tmp_path, body)[0] == expected


def test_joblib(tmp_path):
    pytest.importorskip("joblib")
    body = "import joblib; print(*joblib.Parallel(2)([joblib.delayed(work)(0)])[0])"
    assert run(tmp_path, body, "-m", "tenon")[0] == "True"


def test_dask(tmp_path):
    pytest.importorskip("distributed")
    body = """import dask, distributed
    print(dask.delayed(work)(0).compute(scheduler="processes", num_workers=1)[0])
    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        print(client.submit(work, 0).result()[0])"""
    assert run(tmp_path, body, "-m", "tenon") == ["True", "True"]


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.parametrize("threads", ["", "2"])
def test_a_workers_light_calls_keep_to_one_core_unless_it_is_told(tmp_path, method, threads):
    (tmp_path / "program.py").write_text(PROGRAM.format(POOL.format(method)))
    variables = os.environ | {"TENON_VERBOSE": "1", "OMP_NUM_THREADS": "2"}
    variables |= {"TENON_NUM_THREADS": threads} if threads else {}
    command = [sys.executable, "-m", "tenon", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert re.findall(r"\(500,500\).* threads=(\d+)", done.stderr) == [threads or "1"]
