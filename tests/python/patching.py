"""Compares a library's function with itself under `tenon.patch()`."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon
from tenon._patch import Patch
from tenon._patch.report import Report


def plans_used(call):
    """The result, and whether Tenon had a part in it."""

    def count():
        stats = tenon.default_session().stats()
        return stats["plan_hits"] + stats["plan_misses"]

    before = count()
    return call(), count() > before


def report_of(call):
    """The result under a patch, and the report."""
    report = Report()
    with Patch(report):
        return call(), str(report)


def patched(call):
    """The result under a patch, and whether Tenon took a call. No error may hide behind it."""
    result, report = report_of(call)
    assert not re.search("the library raised|does not know", report), report
    return result, not report.startswith("Tenon ran 0 ")


def _steps(x):
    return [stride for stride, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]


def assert_alike(actual, expected, message=""):
    assert type(actual) is type(expected), message
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert_array_equal(actual, expected, message, strict=True)
    assert _steps(actual) == _steps(expected), message
    assert actual.flags.writeable == expected.flags.writeable, message


def compare(function, *arguments, **keywords):
    """Returns whether Tenon took the call."""
    arrays = [x for x in arguments if isinstance(x, np.ndarray)]
    words = [(x.shape, x.strides, x.dtype) if isinstance(x, np.ndarray) else x for x in arguments]
    try:
        expected = function(*arguments, **keywords)
    except ValueError as error:
        with tenon.patch(), pytest.raises(ValueError, match=re.escape(str(error))):
            function(*arguments, **keywords)
        return False
    actual, is_taken = patched(lambda: function(*arguments, **keywords))
    assert_alike(actual, expected, f"{words} {keywords}")
    for x in arrays:
        assert np.may_share_memory(actual, x) == np.may_share_memory(expected, x)
    return is_taken
