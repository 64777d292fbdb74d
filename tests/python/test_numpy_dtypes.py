"""The dtypes that are left to NumPy: objects, longdouble and strings."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon


@pytest.mark.parametrize("dtype", [object, np.longdouble, np.clongdouble])
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(3, 3)]),
        ("ij,jk", [(2, 3), (3, 4)]),
        ("...i,...i,j->j...", [(1, 2, 3), (4, 1, 3), (1,)]),
        ("iij,jk,kl,->li", [(2, 2, 3), (1, 4), (4, 2), ()]),
        ("ij,jk,k->i", [(2, 0), (0, 3), (3,)]),
    ],
)
def test_results_scalars_and_out(integers, dtype, subscripts, shapes):
    whole = [integers(shape, int) for shape in shapes]
    operands, expected = [x.astype(dtype) for x in whole], np.einsum(subscripts, *whole)
    assert_array_equal(tenon.einsum(subscripts, *operands), expected)
    out = np.full(expected.shape, 5, dtype)
    assert tenon.einsum(subscripts, *operands, out=out, alpha=2, beta=-1) is out
    assert_array_equal(out, 2 * expected - 5)


def test_a_long_network_of_python_integers_follows_a_planned_order():
    step = np.array([[1, 1], [1, 0]], object)
    chain = [x for i in (*range(0, 100, 2), *range(1, 100, 2)) for x in (step, [i, i + 1])]
    assert tenon.einsum(*chain, [0, 100])[0, 1] == 354224848179261915075  # Fibonacci's 100th


def test_fractions_stay_exact():
    x = np.array([Fraction(1, 3), Fraction(1, 7)])
    assert tenon.einsum("i,i,i", x, x, x, alpha=2) == Fraction(2, 27) + Fraction(2, 343)


def test_a_failure_leaves_out_untouched():
    x, out = np.array([1, None]), np.array([7, 7], object)
    with pytest.raises(TypeError):
        tenon.einsum("i,i->i", x, x, out=out)
    with pytest.raises(ValueError, match="shape"):
        tenon.einsum("i->", x[:1], out=out)
    assert out.tolist() == [7, 7]


def test_strings_are_permuted():
    x = np.array([["a", "bc"], ["d", "e"]])
    assert_array_equal(tenon.einsum("ij->ji", x, order="C"), x.T, strict=True)
    assert_array_equal(tenon.einsum("ij->ji", x, out=np.empty_like(x)), x.T, strict=True)


def test_tensordot_concatenates_strings_and_gives_an_array():
    a, b = np.arange(1, 9).reshape(2, 2, 2), np.array([["a", "b"], ["c", "d"]], object)
    assert_array_equal(tenon.tensordot(a, b), np.tensordot(a, b), strict=True)
    half = np.array([Fraction(1, 2)])
    assert_array_equal(tenon.tensordot(half, half, 1), np.array(Fraction(1, 4)), strict=True)


def test_a_chain_keeps_the_order_of_its_factors():
    class Word(str):
        def __mul__(self, other):
            return Word(f"{self}{other}")

        def __radd__(self, zero):
            return self

    a, b, c = (np.array([Word(x)] * 2, object) for x in "abc")
    assert tenon.einsum("i,i,i->i", a, b, c).tolist() == ["abc"] * 2


def test_a_dtype_that_numpy_cannot_multiply_is_a_type_error():
    with pytest.raises(TypeError):
        tenon.einsum("i,i", np.ones(2, "m8[s]"), np.ones(2, int))
