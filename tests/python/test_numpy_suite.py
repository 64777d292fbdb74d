"""NumPy's own einsum tests, with Tenon in its place."""

import re
import subprocess
import sys

from versions import NUMPYS_TESTS

SUITE = NUMPYS_TESTS / "test_einsum.py"

# docs/python.md gives the reason for each.
DIFFERENCES = {x for x in ("test_subscript_range", "test_einsum_0d_out") if x in SUITE.read_text()}


def test_only_the_documented_differences_fail(tmp_path):
    (tmp_path / "conftest.py").write_text("import numpy, tenon\nnumpy.einsum = tenon.einsum\n")
    (tmp_path / "test_einsum.py").symlink_to(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "-rfE", "--tb=short", "test_einsum.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*?(\w+)(?:\[| |$)", report, re.M)) == DIFFERENCES, (
        report
    )
    assert int(re.search(r"(\d+) passed", report)[1]) > 50
