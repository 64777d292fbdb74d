"""Calls whose results are of integers, bool or half precision."""

import itertools
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import tenon

HALVES = [np.dtype(np.float16), np.dtype(bfloat16)]
EXACT = [np.dtype(code) for code in "?bBhHiIlL"]
DTYPES = [*EXACT, *HALVES, *map(np.dtype, "fdFD")]
EQUATIONS = [
    "ik,kj->ij",
    "ki,jk->ji",
    "ik,k->i",
    "ki,k->i",
    "ik,ik->i",
    "ki,ki->i",
    "ikb,jkb->ijb",
    "bik,bkj->bij",
    "ij,ij->ij",
    "ij,i->ji",
    "ij,->ij",
    "k,k->",
    "ikl,lkj->ij",
    "ik,jl->ij",
]


def draw(rng, shape, dtype, small=False):
    """Integers have any bits, unless they are to meet floats."""
    steps = rng.choice([1, 1, 1, 1, 1, 1, -1, 2], len(shape))
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    whole = [shape[i] * abs(steps[i]) for i in order]
    if dtype.kind == "b":
        values = rng.random(whole) < 0.1
    elif dtype.kind in "iu":
        values = rng.integers(0, 4 if small else 2**64, whole, np.uint64)
    else:
        values = rng.normal(size=whole) + (1j * rng.normal(size=whole) if dtype.kind == "c" else 0)
    base = np.asarray(values).astype(dtype).transpose(np.argsort(order))
    return base[(..., *(slice(None, None, step) for step in steps))]


def draw_shapes(rng, equation, volume):
    labels = sorted(set(equation) - set(",->"))
    shares = rng.dirichlet(np.ones(len(labels))) * rng.uniform(0.3, 1)
    extent = {label: round(volume**share) for label, share in zip(labels, shares, strict=True)}
    return [[extent[label] for label in term] for term in equation.replace("->", ",").split(",")]


def wide(x):
    return np.asarray(x).astype(complex if x.dtype.kind == "c" else float)


def check(session, equation, operands, dtype, out=None, alpha=1, beta=0):
    """Integers are exact. A float is within one rounding, plus the bound of its compute type."""
    old = np.zeros((), dtype) if out is None else out.copy()
    got = session.einsum(equation, *operands, out=out, alpha=alpha, beta=beta)
    note = f"{equation} {[(x.dtype, x.shape, x.strides) for x in operands]} {alpha} {beta}"
    assert got.dtype == dtype, note
    if dtype in EXACT:
        factors = [np.array(k).astype(dtype) for k in (alpha, beta)]
        product = np.einsum(equation, *(x.astype(dtype) for x in operands))
        expected = np.add(np.multiply(factors[0], product), np.multiply(factors[1], old))
        assert_array_equal(got, expected, note)
        return
    inputs = list(map(wide, operands))
    expected = alpha * np.einsum(equation, *inputs, optimize=True) + beta * wide(old)
    size = abs(alpha) * np.einsum(equation, *map(abs, inputs), optimize=True) + abs(
        beta * wide(old)
    )
    extent = {
        k: n
        for t, x in zip(equation.split(","), operands, strict=True)
        for k, n in zip(t, x.shape, strict=False)
    }
    terms = math.prod(n for label, n in extent.items() if label not in equation.split("->")[1])
    own, compute = finfo(dtype), finfo(np.float32 if dtype in HALVES else dtype)
    summing = (terms + 8) * float(compute.eps) * size
    rounding = (
        np.maximum(float(own.eps) * (abs(expected) + summing), float(own.smallest_subnormal)) / 2
    )
    assert np.all(abs(wide(got) - expected) <= rounding + summing), note


def promoted(*dtypes):
    try:
        return np.result_type(*dtypes)
    except TypeError:
        return None


@pytest.mark.parametrize("first", DTYPES, ids=str)
def test_every_pair_of_dtypes(rng, session, first):
    for second, equation in itertools.product(DTYPES, EQUATIONS):
        dtype = promoted(first, second)
        *shapes, shape = draw_shapes(rng, equation, 3e4)
        small = dtype is None or dtype not in EXACT
        operands = [draw(rng, s, t, small) for s, t in zip(shapes, (first, second), strict=True)]
        if dtype is None:  # NumPy has no rule, so the caller chooses
            with pytest.raises(TypeError):
                session.einsum(equation, *operands)
            got = session.einsum(equation, *operands, dtype=float)
            assert np.allclose(got, np.einsum(equation, *map(wide, operands)))
        elif rng.random() < 0.5:
            check(session, equation, operands, dtype)
        else:
            alpha, beta = (1, 1) if dtype.kind == "b" else rng.integers(-3, 4, 2).tolist()
            check(session, equation, operands, dtype, draw(rng, shape, dtype), alpha, beta)


@pytest.mark.parametrize("dtype", [*EXACT, *HALVES], ids=str)
def test_large_products_sums_and_networks(rng, session, dtype):
    for equation in [*EQUATIONS, "ij->i", "ij->j", "ij,jk,kl->il", "bij,bjk,bk->bi", "i,ij,j->"]:
        *shapes, shape = draw_shapes(rng, equation, 2e6 if dtype in EXACT else 5e5)
        operands = [draw(rng, s, dtype) for s in shapes]
        check(session, equation, operands, dtype, draw(rng, shape, dtype), 1, int(rng.integers(2)))


@pytest.mark.parametrize("output", ["int16", "int32", "uint32", "int64"])
def test_narrow_integers_are_summed_into_a_wider_out(rng, session, output):
    narrow = [t for t in EXACT if t.itemsize < 4 and np.can_cast(t, output)]
    for dtypes, equation in itertools.product(itertools.product(narrow, narrow), EQUATIONS[:2]):
        extent = {
            "i": rng.integers(16, 70),
            "j": rng.integers(6, 40),
            "k": 2 * rng.integers(2, 300),
        }
        *shapes, shape = ([extent[x] for x in t] for t in equation.replace("->", ",").split(","))
        operands = [draw(rng, s, t) for s, t in zip(shapes, dtypes, strict=True)]
        check(
            session, equation, operands, np.dtype(output), draw(rng, shape, np.dtype(output)), -2, 1
        )


@pytest.mark.parametrize("dtype", [np.dtype(bfloat16), np.dtype("int16")], ids=str)
def test_even_sums_of_two_byte_inputs_in_any_layout(rng, session, dtype):
    """These go to dot products. Neighbours make a word as they lie unless a stride is odd."""
    equations = ["ik,kj->ij", "ik,jk->ij", "ki,kj->ji", "bikl,bjlk->bij", "ikl,jkl->ji", "ik,k->i"]
    for equation, _ in itertools.product(equations, range(12)):
        extent = {label: rng.integers(1, 70) for label in "ij"}
        extent |= {"k": 2 * rng.integers(1, 200), "b": rng.integers(1, 4), "l": rng.integers(1, 7)}
        *shapes, shape = ([extent[x] for x in t] for t in equation.replace("->", ",").split(","))
        pad = rng.integers(3, size=2)
        operands = [
            draw(rng, [*s[:-1], s[-1] + n], dtype)[..., n:]
            for s, n in zip(shapes, pad, strict=True)
        ]
        output = dtype if rng.random() < 0.5 else np.dtype("i4" if dtype in EXACT else "f4")
        check(session, equation, operands, output, draw(rng, shape, output), -2, 1)


def test_short_rows_of_a_large_input_are_each_summed_once(rng, session):
    for rows, length in [(20011, 37), (3001, 300), (70001, 64)]:
        a, b = rng.integers(-9, 10, (2, rows, length)).astype("f")
        assert_array_equal(session.einsum("ik,ik->i", a, b), (a * b).sum(1))
        assert_array_equal(session.einsum("ik,k->i", a, b[0]), a @ b[0])
        assert_array_equal(session.einsum("ik->i", a), a.sum(1))


def test_two_terms_of_the_least_int16_wrap(session):
    x = np.full((64, 66), -(2**15), np.int16)
    check(session, "ik,jk->ij", [x, x], np.dtype("int32"), np.zeros((64, 64), "int32"))


@pytest.mark.parametrize("dtype", [*EXACT, *HALVES], ids=str)
def test_permutations_and_axpby(rng, session, dtype):
    for _ in range(12):
        shape = draw_shapes(rng, "ijk->", 1e5)[0]
        x, axes = draw(rng, shape, dtype), rng.permutation(3)
        assert_array_equal(session.transpose(x, axes), x.transpose(axes), strict=True)
        assert_array_equal(session.materialize(x), x, strict=True)
        y = draw(rng, shape, dtype)
        scalars = (1, 1) if dtype.kind == "b" else (2, -1)
        alpha, beta = (np.array(k).astype(dtype if dtype in EXACT else "f") for k in scalars)
        expected = (alpha * x + beta * y).astype(dtype)
        assert_array_equal(session.axpby(scalars[0], x, scalars[1], y), expected, strict=True)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_every_half_is_kept_and_every_tie_is_rounded_to_even(session, dtype):
    bits = np.arange(2**16, dtype=np.uint16).reshape(256, 256)
    assert_array_equal(session.transpose(bits.view(dtype)).view(np.uint16), bits.T)
    ties = np.arange(2**20, dtype=np.uint32) << 12
    with np.errstate(all="ignore"):
        for x in [(ties + offset).view("f") for offset in (0, 1, 0xFFF)]:
            got = session.axpby(1, x, 0, np.zeros(x.shape, dtype))
            assert_array_equal(got.astype("f"), x.astype(dtype).astype("f"))
        x, payload = bits.view(dtype).ravel(), np.uint64(2**63 - 1).view(float).item()
        for alpha in (1, 1.5, payload):
            got = session.axpby(alpha, x, 0, np.zeros_like(x))
            assert_array_equal(got.astype("f"), (alpha * x.astype("f")).astype(dtype).astype("f"))


@pytest.mark.parametrize(("dtype", "shape"), [(np.float16, (4096, 4)), (bfloat16, (1024, 2))])
def test_a_sum_of_ones_does_not_stall(dtype, shape):
    expected = np.full(shape[1], shape[0], dtype)
    assert_array_equal(tenon.einsum("ij->j", np.ones(shape, dtype)), expected, strict=True)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_split_or_sliced_sum_is_rounded_once(dtype):
    x = np.zeros(3_000_000, dtype)
    x[0], x[1_500_000], x[-1] = 4096, 1, -4096
    assert tenon.einsum("i->", x) == tenon.einsum("i,i", x, np.ones_like(x)) == 1
    a, b = np.ones((600, 1), dtype), np.ones((600, 600), dtype)
    a[0], a[-1] = 4096, -4096
    limited = tenon.Session(memory_limit="1M")
    arguments, path = ("i,j,ij->", a[:, 0], b[0] / 512, b), [(0, 1), (0, 1)]
    arguments = (arguments[0], *(np.asarray(x, dtype) for x in arguments[1:]))
    assert limited.plan(*arguments, optimize=path).slices
    assert limited.einsum(*arguments, optimize=path) == dtype.type(598 * 600 / 512)


def test_intermediates_of_float16_have_the_range_of_float32():
    large, small = np.full(3, 1024, np.float16), np.full(3, 2**-14, np.float16)
    assert tenon.einsum("i,i,i->", large, large, small, optimize=[(0, 1), (0, 1)]) == 192


def test_a_long_network_of_bool_does_not_overflow():
    ones, nothing = np.ones((64, 64), bool), np.zeros(64, bool)
    chain = [x for i in range(40) for x in (ones, [i, i + 1])]
    path = [(0, 1)] + [(0, -1 + n) for n in range(40, 1, -1)]
    assert tenon.einsum(*chain, ~nothing, [40], [], optimize=path)
    assert not tenon.einsum(*chain, nothing, [40], [], optimize=path)


def test_an_int64_network_with_many_labels_is_exact():
    step = np.array([[1, 1], [1, 0]])
    chain = [x for i in range(90) for x in (step, [i, i + 1])]
    assert tenon.einsum(*chain, [0, 90])[0, 1] == 2880067194370816120  # the 90th Fibonacci number


def test_scalars_and_repeats_stay_exact_beyond_a_double():
    big, x = 2**61 + 1, np.array([3, -5])
    assert_array_equal(tenon.einsum("i,->i", x, big, alpha=3), x * big * 3, strict=True)
    assert_array_equal(tenon.einsum("i,i->i", x, x, alpha=big), x * x * big, strict=True)
    assert_array_equal(tenon.axpby(big, x, 1, x.copy()), x * (big + 1), strict=True)
    repeated = np.broadcast_to(np.int64(7), (3**19, 3**15))
    assert tenon.einsum("ij->", repeated, alpha=5) == 35 * 3**34
    with pytest.raises(TypeError, match="whole numbers"):
        tenon.plan("i,i->i", x, x)(x, x, alpha=big)


@pytest.mark.parametrize("form", ["int64", ">i8"])
@pytest.mark.parametrize("beta", [1.0, 2.0, np.float32(2)])
def test_an_integer_out_takes_a_whole_float_as_beta(form, beta):
    out = np.full(2, 2**60 + 1, form)
    tenon.einsum("ij->i", np.ones((2, 3), int), out=out, beta=beta)
    assert out.tolist() == [int(beta) * (2**60 + 1) + 3] * 2
    with pytest.raises(TypeError, match="cannot cast"):
        tenon.einsum("ij->i", np.ones((2, 3), int), out=out, beta=0.5)


def test_a_float_alpha_makes_a_new_result_a_float():
    x = np.arange(3)
    assert_array_equal(tenon.einsum("i,i->i", x, x, alpha=2.0), 2.0 * x * x, strict=True)
    assert tenon.einsum("i,i", x, x, alpha=2.0**62, dtype=int) == 5 * 2.0**62
    assert (
        tenon.einsum("i,i", x, x, alpha=2.0**30, dtype="i4", casting="unsafe", out=np.zeros(()))
        == 5 * 2**30
    )


def test_axpby_widens_x_and_rounds_once():
    assert tenon.axpby(2**60, np.ones(1, "i4"), 0, np.zeros(1, "i8")) == 2**60
    x = np.array([1 + 2**-11 + 2**-40])
    assert tenon.axpby(1, x, 0, np.zeros(1, "e")) == 1 + 2**-10


@pytest.mark.parametrize("dtype", [*HALVES, np.dtype(np.longdouble)], ids=str)
def test_a_zero_scalar_drops_its_term(dtype):
    nan, out = np.full(3, np.nan, dtype), np.full(3, 2, dtype)
    assert tenon.einsum("i,i->i", nan, nan, alpha=0).tolist() == [0] * 3
    assert tenon.einsum("i,i->i", nan, nan, out=out, alpha=0, beta=2).tolist() == [4] * 3
    assert tenon.einsum("i,i->i", out, out, out=nan).tolist() == [16] * 3


@pytest.mark.parametrize("dtype", ["int32", "bool", "float16", "longdouble"])
def test_an_out_that_overlaps_itself_is_refused(dtype):
    x, base = np.ones((2, 2), dtype), np.zeros(3, dtype)
    out = as_strided(base, (2, 2), base.strides * 2)
    with pytest.raises(ValueError, match="twice"):
        tenon.einsum("ij,jk", x, x, out=out)
    with pytest.raises(ValueError, match="twice"):
        tenon.axpby(1, x, 1, out)
    assert not base.any()


def test_unsafe_casts_give_numpys_results(rng):
    x = rng.integers(-300, 300, (5, 40))
    for source, dtype, target in itertools.product("ld", "?bH", "?bld"):
        a, got, expected = (
            abs(x.astype(source)) % 100,
            np.ones((5, 5), target),
            np.ones((5, 5), target),
        )
        tenon.einsum("ik,jk", a, x, out=got, dtype=dtype, casting="unsafe")
        expected[...] = np.einsum("ik,jk", a.astype(dtype), x.astype(dtype))
        assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", ["int64", ">i4", "float16"])
def test_a_diagonal_can_be_written_through(dtype):
    x = np.zeros((2, 2), dtype)
    tenon.einsum("ii->i", x)[:] = 1
    assert x.tolist() == [[1, 0], [0, 1]]
    assert tenon.einsum("ij->ji", x, order="C").flags.c_contiguous
