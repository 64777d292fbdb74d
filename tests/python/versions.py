"""What the oldest hosts lack, with or without Tenon."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
import pytest
from packaging.version import Version


def is_before(package, first):
    try:
        return Version(version(package)) < Version(first)
    except PackageNotFoundError:
        return False


def needs(package, first):
    return pytest.mark.skipif(is_before(package, first), reason=f"it needs {package} {first}")


NUMPYS_TESTS = Path(np.__file__).parent / ("core" if is_before("numpy", "2") else "_core") / "tests"
needs_dlpack_1 = needs("numpy", "2.1")
