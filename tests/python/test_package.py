"""The package's parts depend on each other in one direction."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import tenon

PACKAGE = Path(tenon.__file__).parent


def test_no_subpackages_import_each_other():
    imported = {}
    for path in PACKAGE.glob("_*/**/*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tenon."):
                imported.setdefault(own, set()).update({node.module.split(".")[1]} - {own})
    assert "_operands" in imported["_api"]
    graphlib.TopologicalSorter(imported).prepare()


def test_the_extension_names_no_module_of_the_package():
    (extension,) = PACKAGE.glob("_core*.so")
    assert set(re.findall(rb"tenon\._[a-z]+", extension.read_bytes())) == {b"tenon._core"}


@pytest.mark.parametrize("module", ["blocks", "_plan"])
def test_any_module_may_be_the_first_under_the_launcher(run_python, module):
    code = f"import tenon.{module}, tenon; print(tenon.einsum('i->', [1, 2]))"
    launch = f"import subprocess, sys; subprocess.run([sys.executable, '-mtenon', '-c', {code!r}])"
    assert run_python(launch).stdout == "3\n"
