"""tenon.axpby against NumPy's arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon


def test_random_strided_views_match_numpy(rng, strided, integers, dtype):
    for _ in range(200):
        shape = rng.choice([0, 1, 2, 3, 5, 17], rng.integers(4))
        x, y = strided(shape, dtype), strided(shape, dtype)
        alpha, beta = integers(2, dtype).tolist()
        expected = alpha * x + beta * y
        assert tenon.axpby(alpha, x, beta, y) is y
        assert_array_equal(y, expected)


@pytest.mark.parametrize("rank", [2, 3, 4, 6])
def test_permutations_beyond_the_caches_match_numpy(rng, rank):
    shape = rng.integers(3, 20, rank)
    shape[rng.integers(rank)] *= -(-2_500_000 // shape.prod())
    x = np.arange(shape.prod(), dtype="int32").reshape(shape)[..., ::-1]
    for view in (x.transpose(rng.permutation(rank)), x[..., ::-1].swapaxes(0, rank - 2)[..., 1:]):
        y = np.full(view.shape, 7, "int32")
        assert_array_equal(tenon.axpby(2, view, 3, y), 2 * view + 21)


def test_a_zero_scalar_drops_its_nans():
    assert_array_equal(tenon.axpby(2, np.ones(3), 0, np.full(3, np.nan)), 2)
    assert_array_equal(tenon.axpby(0, np.full(3, np.nan), 2, np.ones(3)), 2)


def test_x_may_overlap_y(integers):
    y = integers((200, 200))
    expected = y.T + 2 * y
    assert_array_equal(tenon.axpby(1, y.T, 2, y), expected)


@pytest.mark.parametrize("alpha", [-1, -1.0, -1 + 0j, np.float32(-1), np.int8(-1), Fraction(-1)])
def test_any_kind_of_number_is_a_scalar(alpha):
    assert_array_equal(tenon.axpby(alpha, np.ones(2), 3, np.ones(2)), 2)


def test_numpy_complex_scalars_keep_their_imaginary_part():
    y = np.ones(2, "complex64")
    assert_array_equal(tenon.axpby(np.complex64(2j), y, 1, y), 1 + 2j)


@pytest.mark.parametrize("x", [2, [1, 2, 3], np.array([[1.0], [2.0]]), np.float32([1, 2, 3])])
def test_x_is_broadcast_and_cast_to_y(integers, dtype, x):
    y = integers((2, 3), dtype)
    expected = 2 * np.asarray(x) + y
    assert_array_equal(tenon.axpby(2, x, 1, y), expected)


def test_arguments_may_be_named():
    assert_array_equal(tenon.axpby(y=np.ones(2), beta=3, x=np.full(2, 10.0), alpha=2), 23)


def test_awkward_arrays_give_the_same_values(integers, awkward, dtype):
    x, y = integers((3, 4), dtype), integers((3, 4), dtype)
    target = awkward(y)
    assert tenon.axpby(2, awkward(x), 3, target) is target
    assert_array_equal(target, 2 * x + 3 * y)


@pytest.mark.parametrize(
    ("alpha", "x", "beta", "error", "message"),
    [
        ("2", np.ones(3), 1, TypeError, "alpha must be a number, not str"),
        (1, np.ones(3), None, TypeError, "beta must be a number"),
        (1j, np.ones(3), 1, TypeError, "alpha is 1j, but y is real"),
        (10**400, np.ones(3), 1, OverflowError, "too large"),
        (1, np.ones(3, "complex64"), 1, TypeError, "cannot cast x from complex64"),
        (1, np.ones(4), 1, ValueError, r"\(4,\) to y's \(3,\)"),
        (1, np.ones((3, 1)), 1, ValueError, "broadcast"),
        (1, np.ma.ones(3), 1, TypeError, "masked"),
    ],
)
def test_bad_arguments_raise_and_leave_y_untouched(alpha, x, beta, error, message):
    y = np.zeros(3)
    with pytest.raises(error, match=message):
        tenon.axpby(alpha, x, beta, y)
    assert not y.any()


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        ([0.0] * 3, TypeError, "y must be an array"),
        (np.zeros(3, "int32"), TypeError, "int32"),
        (np.frombuffer(bytes(24)), ValueError, "read-only"),
    ],
)
def test_a_bad_y_is_refused(y, error, message):
    with pytest.raises(error, match=message):
        tenon.axpby(1, np.ones(3), 1, y)


def test_a_missing_argument_is_named():
    with pytest.raises(TypeError, match="'y'"):
        tenon.axpby(1, np.ones(3), 1)
