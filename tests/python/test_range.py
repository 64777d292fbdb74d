"""Where NumPy's own order stays in range, Tenon's result is right, whatever order it takes."""

import warnings

import numpy as np
import pytest
from equations import draw
from numpy.testing import assert_allclose
from patching import patched

import tenon


def by_name_and_patched(subscripts, *operands):
    result, is_taken = patched(lambda: np.einsum(subscripts, *operands))
    assert is_taken
    return tenon.einsum(subscripts, *operands), result


@pytest.mark.parametrize(
    ("dtype", "v", "m", "expected"),
    [
        ("float32", 1e20, 1e-30, 1e12),
        ("float32", 1e-25, 1e30, 1e-18),
        ("float64", 1e200, 1e-300, 1e102),
        ("complex128", 1e-200, 1e300, 1e-98),
    ],
)
@pytest.mark.usefixtures("any_size")
def test_two_extreme_vectors_around_a_matrix(dtype, v, m, expected):
    vector, matrix = np.full(100, v, dtype), np.full((100, 100), m, dtype)
    for result in by_name_and_patched("i,ij,i->j", vector, matrix, vector):
        assert result.dtype == dtype
        assert_allclose(result, expected, 1e-5)


def test_scaling_the_rows_and_columns_of_a_tiny_tensor():
    v, t = np.full(30, np.exp(45), "f"), np.full((50, 30, 30), np.exp(-85), "f")
    for result in by_name_and_patched("i,bij,j->bij", v, t, v):
        assert_allclose(result, np.exp(5), 1e-5)


def ill_scaled(rng, dtype, count):
    """Each operand has a scale, and some have one for each index of an axis too."""
    terms, output, shapes = draw(rng, count, most_rank=3, most_extent=6)
    reach = np.finfo(dtype).maxexp - 2
    operands = []
    for shape in shapes:
        exponents = np.full(shape, rng.integers(-reach, reach))
        if shape and rng.random() < 0.3:
            exponents = (exponents + rng.integers(-reach, reach, shape[-1])) // 2
        values = rng.uniform(0.5, 1, shape) * (np.exp(0.1j) if dtype.kind == "c" else 1)
        operands.append(np.array(values * np.exp2(exponents.astype(float)), dtype))
    return f"{','.join(terms)}->{output}", operands


def is_right(result, exact):
    """In every element, and those are normal numbers."""
    limits, size = np.finfo(result.dtype), np.abs(exact)
    in_range = (limits.tiny < size) & (size < limits.max)
    return bool(np.all(in_range & (np.abs(result - exact) < 200 * limits.eps * size)))


def in_long_double(subscripts, operands):
    return np.einsum(subscripts, *(x.astype(np.clongdouble) for x in operands))


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_where_numpy_is_right_on_an_ill_scaled_network_so_is_tenon(rng, dtype, count):
    judged = 0
    for _ in range(400):
        subscripts, operands = ill_scaled(rng, dtype, count)
        with np.errstate(all="ignore"):
            exact = in_long_double(subscripts, operands)
            theirs = (np.einsum(subscripts, *operands, optimize=x) for x in (False, True))
            if not any(is_right(x, exact) for x in theirs):
                continue
            judged += 1
            old = np.array((exact if dtype.kind == "c" else exact.real) / 4, dtype)
            added = tenon.einsum(subscripts, *operands, out=np.array(old), alpha=0.5, beta=2)
            for result in (tenon.einsum(subscripts, *operands), added):
                assert is_right(result, exact), (subscripts, operands)
    assert judged > 60


@pytest.mark.parametrize("count", [3, 4])
def test_so_are_its_gradients(rng, dtype, count):
    judged = 0
    for _ in range(200):
        subscripts, operands = ill_scaled(rng, dtype, count)
        ones = np.ones(tenon.plan(subscripts, *operands).shape, dtype)
        value, gradients = tenon.value_and_grad(subscripts, *operands, cotangent=ones)
        with np.errstate(all="ignore"):
            exact = in_long_double(subscripts, operands)
            assert is_right(value, exact) or not is_right(
                exact.astype("G").real.astype(dtype), exact
            )
            for i, x in enumerate(operands):
                unit = np.zeros_like(x)
                unit.flat[0] = 1
                exact = in_long_double(subscripts, [*operands[:i], unit, *operands[i + 1 :]]).sum()
                if np.finfo(dtype).tiny * 2**60 < abs(exact) < np.finfo(dtype).max:
                    judged += 1
                    assert is_right(gradients[i].flat[0], exact), (subscripts, i, operands)
    assert judged > 100


@pytest.mark.parametrize("sign", [1, -1])
def test_so_are_groups_and_blocks(dtype, sign):
    x = 2.0 ** (sign * (np.finfo(dtype).maxexp - 20))
    v, m = np.full(8, x, dtype), np.full((8, 8), 1 / x, dtype)
    out = np.full(8, x, dtype)
    assert (tenon.grouped_einsum("i,ij,i->j", [v], m, v)[0] == 8 * x).all()
    tenon.grouped_einsum("i,ij,i->j", [v, v], m, v, out=[out, out], alpha=2, beta=3)
    assert (out == 35 * x).all()
    (block,) = tenon.blocks.einsum("i,ij,i->j", {(0,): v}, {(0, 0): m}, {(0,): v}).values()
    assert block.dtype == dtype
    assert (block == 8 * x).all()


def test_a_call_in_range_raises_nothing_after_others_have_left_the_pool_dirty(rng, session, dtype):
    huge = np.full((300, 300), np.finfo(dtype).max, dtype)
    for _ in range(40):
        with pytest.warns(RuntimeWarning, match="too large"):
            session.einsum("ij,kj,kl->li", huge / huge.max(), huge / huge.max(), huge)
        terms, output, shapes = draw(rng, rng.integers(1, 5), most_rank=3, most_extent=37)
        operands = [rng.uniform(1, 2, shape).astype(dtype) for shape in shapes]
        tenon._core.exceptions()
        session.einsum(f"{','.join(terms)}->{output}", *operands)
        assert tenon._core.exceptions() == ()


def outcome(call, setting):
    with np.errstate(all=setting), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return call().tolist(), [(x.category, str(x.message)) for x in caught]
        except FloatingPointError as error:
            return str(error)


@pytest.mark.parametrize("setting", ["raise", "warn", "ignore"])
@pytest.mark.parametrize("value", [1e30, 1e-30, 1.0])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.tensordot(x, x, 1),
        lambda x: np.einsum("ij,jk", x, x, optimize=True),
        lambda x: np.einsum("ij,jk", x, x),
    ],
)
def test_the_patch_honours_errstate(call, value, setting):
    x = np.full((40, 40), value, "f")
    with tenon.patch():
        actual = outcome(lambda: call(x), setting)
    assert actual == outcome(lambda: call(x), setting)


def test_so_it_does_with_out():
    x = np.full((40, 40), 1e30, "f")

    def raises():
        call = lambda: np.einsum("ij,jk", x, x, optimize=True, out=x.copy())  # noqa: E731
        return isinstance(outcome(call, "raise"), str)

    assert patched(raises)[0] == raises()


class Word:
    def __init__(self, text):
        self.text = text

    def __mul__(self, other):
        return Word(self.text + other.text)

    def __add__(self, other):
        assert other == 0 or other.text == self.text
        return self

    __radd__ = __add__


def test_objects_that_do_not_commute_keep_their_order():
    a, b, c = (
        np.full(shape, Word(x)) for x, shape in zip("ABC", [(2, 9), (9, 9), (9, 9)], strict=True)
    )
    assert {x.text for x in tenon.einsum("ij,kl,jk->il", a, b, c).flat} == {"ABC"}
