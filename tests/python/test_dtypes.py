"""Operands and outputs of other dtypes than the call computes in."""

import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import tenon

STORED = [*"?bBhHiIlLqQefdFD"]


@pytest.mark.parametrize("stored", STORED)
def test_any_dtype_is_converted_as_it_is_read(strided, dtype, stored):
    a, b = strided((70, 3, 90), stored), strided((90, 5), dtype)
    common = np.result_type(a, b)
    a_wide = a.astype(common)
    if a.dtype.kind == "u":  # wrapped negative numbers would not sum exactly
        a, a_wide = a % 7, (a % 7).astype(common)
    for subscripts in ("abk,kj->jba", "abk,kj->ab", "abk,kj->bkj"):
        expected = np.einsum(subscripts, a_wide, b)
        assert_array_equal(tenon.einsum(subscripts, a, b), expected, strict=True)
    assert_array_equal(tenon.vdot(a[:5, 0].T, b), np.vdot(a_wide[:5, 0].T, b), strict=True)
    assert_array_equal(tenon.axpby(2, a, 1, a_wide.copy()), 3 * a_wide)


@pytest.mark.parametrize("stored", STORED)
def test_any_dtype_is_converted_as_it_is_written(strided, stored):
    a, out = np.linspace(0, 9.9, 600).reshape(20, 30), strided((30, 20), stored)
    out[...] = 1
    tenon.einsum("ij->ji", a, out=out, dtype="float64", casting="unsafe", alpha=4, beta=2)
    assert_array_equal(out, (4 * a.T + 2).astype(stored))


def test_a_complex_out_keeps_its_imaginary_parts_under_a_real_plan():
    x, out = np.ones(2), np.array([1 + 2j, 3 + 4j])
    assert_array_equal(tenon.plan("i->i", x)(x, out=out, beta=1), [2 + 2j, 4 + 4j])


@pytest.mark.parametrize("wide", ["float64", ">f8", "longdouble", "complex128"])
@pytest.mark.parametrize("alpha", [0, 1])
def test_a_wide_out_keeps_its_low_bits(wide, alpha):
    out = np.full(2, 16777217, wide)
    tenon.einsum("i->i", np.zeros(2, "f"), out=out, dtype="float32", alpha=alpha, beta=1)
    assert_array_equal(out, 16777217)


def test_a_narrow_dtype_still_sets_the_precision_of_the_product():
    out = np.zeros(())
    tenon.einsum("i->", [2.0**24 + 1], out=out, dtype="float32", casting="same_kind")
    assert out == 2**24


def test_dropping_imaginary_parts_warns():
    z, out = np.array([1 + 2j]), np.zeros(1)
    with pytest.warns(np.exceptions.ComplexWarning):
        assert tenon.einsum("i,i", z, z, dtype="float64", casting="unsafe") == 1
    with pytest.warns(np.exceptions.ComplexWarning):
        assert tenon.einsum("i,i->i", z, z, out=out, casting="unsafe") == -3


def with_extra_bytes(subscripts, *operands):
    """The result, and the most that the call held beside it."""
    session = tenon.Session(threads=2)
    tracemalloc.start()
    result = session.einsum(subscripts, *operands)
    traced = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, traced + session.stats()["bytes_peak"] - result.nbytes


@pytest.mark.parametrize("narrow", ["float32", "int8", ">f4"])
@pytest.mark.parametrize("base", [(), (100_000,), (100_000, 1)])
def test_a_broadcast_view_is_not_expanded(narrow, base):
    x = np.broadcast_to(np.full(base, 2, narrow), (100_000, 100_000))
    result, extra = with_extra_bytes("ij,j->i", x, np.ones(100_000))
    assert_array_equal(result, 200_000)
    assert extra < 2 << 20


@pytest.mark.parametrize("wide", ["float64", "complex128"])
def test_a_sliding_window_is_not_expanded(integers, wide):
    signal, kernel = integers(2_000_000, "float32"), integers(37, wide)
    result, extra = with_extra_bytes("ij,j->i", sliding_window_view(signal, 37), kernel)
    assert_array_equal(result, np.convolve(signal, kernel[::-1], "valid"))
    assert extra < 7 << 20 < result.nbytes / 2
