"""Libraries' own tests pass under `python -m tenon`. Theirs are tiny, so calls of every size are
taken."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import opt_einsum
import pytest
import scipy
from versions import NUMPYS_TESTS

NUMPY, OPT_EINSUM, SCIPY = (Path(x.__file__).parent for x in (np, opt_einsum, scipy))
CORE = "api einsum errstate indexing mem_overlap multiarray numeric shape_base ufunc umath"

SUITES = {
    "numpy": [
        *(NUMPYS_TESTS / f"test_{name}.py" for name in CORE.split()),
        NUMPY / "lib/tests/test_shape_base.py",
        NUMPY / "linalg/tests/test_linalg.py",
    ],
    "opt_einsum": [OPT_EINSUM / "tests/test_contract.py", OPT_EINSUM / "tests/test_input.py"],
    "scipy": [SCIPY / "linalg/tests/test_matfuncs.py", SCIPY / "integrate/_ivp/tests/test_ivp.py"],
}

# docs/testing.md gives the reason for each.
DIFFERENCES = {"test_dot_out_mem_overlap"}


def run(directory, launcher, tests):
    """The count of those that pass, those that do not, and the report."""
    options = [
        "-q",
        "-rfE",
        "--tb=no",
        "-m",
        "not slow",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
    ]
    command = [sys.executable, *launcher, *options, "--rootdir=/", *tests]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    passed = re.search(r"(\d+) passed", done.stdout)
    failed = re.findall(r"^(?:FAILED|ERROR) (.+?)(?: - .*)?$", done.stdout, re.M)
    return int(passed[1]) if passed else 0, set(failed), done.stderr


@pytest.mark.parametrize(("name", "least"), [("numpy", 8000), ("opt_einsum", 500), ("scipy", 80)])
def test_a_librarys_own_tests_pass(tmp_path, name, least):
    """But for those that fail here without Tenon too."""
    plugin = "import numpy\nfrom tenon._patch import takeover\ntakeover.take_any_size(True)\n"
    (tmp_path / "any_size.py").write_text(plugin)
    launcher = ["-m", "tenon", "--report", "-m", "pytest", "-p", "any_size"]
    passed, failed, report = run(tmp_path, launcher, SUITES[name])
    failed = {x for x in failed if x.rpartition("::")[2] not in DIFFERENCES}
    assert passed >= least
    assert int(re.search(r"Tenon ran (\d+)", report)[1]) > least
    assert not failed or failed == run(tmp_path, ["-m", "pytest"], failed)[1]
