"""tenon.einsum against numpy.einsum."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon


def assert_same(got, expected):
    assert type(got) is type(expected)
    assert_array_equal(got, expected, strict=True)


def random_problem(rng):
    extents = dict(zip("abcde", rng.choice([0, 1, 2, 3, 4, 5, 5, 9], 5), strict=True))
    terms = ["".join(rng.choice([*extents], rng.integers(5))) for _ in range(rng.integers(1, 3))]
    labels = sorted({*"".join(terms)})
    output = "".join(rng.permutation(labels)[: rng.integers(len(labels) + 1)])
    return f"{','.join(terms)}->{output}", [[extents[c] for c in term] for term in terms]


def test_random_problems_on_strided_views_match_numpy(rng, strided, dtype):
    for _ in range(300):
        subscripts, shapes = random_problem(rng)
        operands = [strided(shape, dtype) for shape in shapes]
        expected = np.einsum(subscripts, *operands)
        assert_array_equal(tenon.einsum(subscripts, *operands), expected, subscripts, strict=True)

        out = strided(expected.shape, dtype)
        out[...] = np.nan
        assert tenon.einsum(subscripts, *operands, out=out) is out
        assert_array_equal(out, expected, subscripts)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ba", [(2, 3)]),
        ("ii", [(3, 3)]),
        (" i j , j -> i ", [(2, 3), (3,)]),
        ("t...i,ti->t...", [(10, 2), (1, 2)]),
        ("...j,...j", [(4, 1, 3), (5, 3)]),
        ("abk,kj->bja", [(70, 30, 50), (50, 20)]),
    ],
)
def test_subscripts_mean_what_they_do_in_numpy(integers, dtype, subscripts, shapes):
    operands = [integers(shape, dtype) for shape in shapes]
    assert_same(tenon.einsum(subscripts, *operands, out=None), np.einsum(subscripts, *operands))


@pytest.mark.parametrize("steps", [(2, 2), (-1, -1), (3, 2), (2, -1), (-2, -2), (3, 3)])
@pytest.mark.parametrize("count", [1000, 20_011])
def test_both_factors_of_a_long_product_may_be_stepped(integers, dtype, steps, count):
    a, b = (integers((count * abs(step),), dtype)[::step] for step in steps)
    np.testing.assert_array_equal(tenon.einsum("i,i->i", a, b), a * b)
    np.testing.assert_array_equal(tenon.einsum("i,i->i", a, b, alpha=-2), -2 * a * b)


@pytest.mark.parametrize("short", [2, 3, 4, 5])
def test_both_factors_of_a_long_product_may_be_interleaved(integers, dtype, short):
    a, b = integers((2, short, 5003), dtype)
    product = tenon.einsum("ji,ji->ij", a, b, order="C")
    np.testing.assert_array_equal(product, (a * b).T)


def test_read_only_broadcast_input_is_accepted(integers):
    a = np.broadcast_to(integers(3), (4, 3))
    assert_same(tenon.einsum("ij,ik->jk", a, a), a.T @ a)


def test_empty_input_may_have_any_address():
    empty = np.ndarray((0, 3), "float64", bytearray(9), offset=1)
    assert_same(tenon.einsum("ij->j", empty), np.zeros(3))


def test_out_may_be_an_input(integers):
    a = integers((9, 9))
    expected = a @ a
    assert_same(tenon.einsum("ij,jk->ik", a, a, out=a), expected)


def test_out_keyword_need_not_be_interned():
    out = np.zeros(2)
    assert tenon.einsum("i->i", np.ones(2), **{"".join(["o", "ut"]): out}) is out
    assert_same(out, np.ones(2))


def test_awkward_inputs_and_outputs_give_the_same_values(integers, awkward, dtype):
    a, b = integers((3, 4), dtype), integers((4, 5), dtype)
    assert_same(tenon.einsum("ij,jk", awkward(a), b), a @ b)
    assert_same(tenon.einsum("ij,jk", a, awkward(b)), a @ b)
    out = awkward(np.full((3, 5), np.nan, dtype))
    assert tenon.einsum("ij,jk", a, b, out=out) is out
    assert_array_equal(out, a @ b)


@pytest.mark.parametrize("other", ["bool", "int8", "int64", "float16", "float32", "complex64"])
def test_mixed_dtypes_promote_as_in_numpy(integers, dtype, other):
    a, b = integers((3, 4), dtype), integers(4, other)
    assert_same(tenon.einsum("ij,j", a, b), np.einsum("ij,j", a, b))


def test_a_wider_out_sets_the_precision():
    a = np.float32([2**24, 1])
    assert tenon.einsum("i->", a, out=np.zeros(())) == 2**24 + 1


def test_lists_and_scalars_are_converted():
    assert_same(tenon.einsum("ij,->ji", [[1, 2]], 0.5), np.array([[0.5], [1]]))
    assert_same(tenon.einsum(",", np.float32(2), np.float32(3)), np.float32(6))


A = np.ones((2, 3))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((), ValueError, "subscripts"),
        ((A, [0, 1.5]), TypeError, "list of integers"),
        (("ij",), ValueError, "at least one operand"),
        (("ij\0->i", A), ValueError, "NUL"),
        (("i\ud800", A), ValueError, "surrogate"),
        (("ijk", A), ValueError, "einsum"),
        (("ij->k", A), ValueError, "'k'"),
        (("ij,jk", A, A), ValueError, "'j'"),
        (("ij,ij", A, np.ma.array(A)), TypeError, "operand 1 is a masked array"),
    ],
)
def test_bad_arguments_raise_with_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        tenon.einsum(*arguments)


def test_unknown_keywords_are_refused():
    with pytest.raises(TypeError, match="'output'"):
        tenon.einsum("ij", A, output=A.copy())
    with pytest.raises(TypeError, match="'axis'"):
        tenon.einsum("ij", A, out=A.copy(), axis=0)


def one_row_twice(dtype):
    return np.lib.stride_tricks.as_strided(np.zeros(3, dtype), (2, 3), (0, 8))


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((2, 4)), ValueError, "4"),
        (np.zeros((2, 4), ">f8"), ValueError, "4"),
        (np.zeros((2, 3), "float32"), TypeError, "float64 result to out's float32"),
        (np.frombuffer(bytes(48)).reshape(2, 3), ValueError, "read-only"),
        (np.frombuffer(bytes(48), ">f8").reshape(2, 3), ValueError, "read-only"),
        (one_row_twice("float64"), ValueError, "twice"),
        (one_row_twice(">f8"), ValueError, "twice"),
        (np.ma.zeros((2, 3)), TypeError, "masked"),
        ([[0.0] * 3] * 2, TypeError, "an array, not list"),
    ],
)
def test_a_bad_out_is_refused_and_untouched(out, error, message):
    with pytest.raises(error, match=message):
        tenon.einsum("ij->ij", A, out=out)
    assert not np.any(out)


@pytest.mark.parametrize("engine", ["auto", "packed", "direct", "stream", "reduce", "blas"])
def test_a_huge_alpha_does_not_overflow_with_the_count_of_a_broadcast_sum(engine):
    x = np.broadcast_to(np.full((40, 1), 2.0**-40, "float32"), (40, 4096))
    session = tenon.Session(engine=engine)
    np.testing.assert_array_equal(session.einsum("ij->i", x, alpha=2.0**120), [2.0**92] * 40)
    np.testing.assert_array_equal(session.einsum("ij,kj->ik", x, x, alpha=2.0**120), 2.0**52)


def test_a_sum_is_split_less_where_memory_is_short(integers):
    a, b = integers((40_000, 96)), integers((40_000, 96))
    roomy = tenon.Session(threads=1).plan("ki,kj->ij", a, b)
    session = tenon.Session(memory_limit=roomy.peak_bytes // 2)
    np.testing.assert_array_equal(session.einsum("ki,kj->ij", a, b), a.T @ b)
