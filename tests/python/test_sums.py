"""Sums of terms, beside a loop over NumPy's plain einsum."""

import fractions
import itertools
import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon


def naive(terms, dtype=None):
    """With an axis more, since NumPy 1 would widen a scalar."""
    parts = [
        c * np.einsum(text, *operands, dtype=dtype, casting="unsafe")[None]
        for c, text, *operands in terms
    ]
    return sum(parts[1:], parts[0])[0]


def draw_term(rng, make, extents, output):
    """Operands have some of the output's labels, and perhaps summed ones or a diagonal."""
    labels = list(output) + list(rng.choice(list("xyz"), rng.integers(3) * rng.integers(2)))
    terms = ["" for _ in range(rng.choice([1, 1, 2, 2, 3]))]
    for label in labels:
        holders = rng.choice(len(terms), rng.integers(1, 3))
        for holder in holders if extents[label] < 10 else sorted(set(holders)):
            terms[holder] += label
    terms = ["".join(rng.permutation(list(x))) for x in terms]
    own = {x: 1 if x in output and rng.random() < 0.07 else n for x, n in extents.items()}
    if (
        max(math.prod(own[y] for y in x) for x in terms)
        > 4 * math.prod(own[x] for x in output) + 1e5
    ):
        return draw_term(rng, make, extents, output)
    return f"{','.join(terms)}->{output}", *(make([own[y] for y in x]) for x in terms)


def draw_sum(rng, make, elements):
    """Some terms come again with their output permuted. Returns them and the output's shape."""
    output = "abcd"[: rng.integers(5)]
    side = max(2, round(elements ** (1 / max(len(output), 1))))
    is_square = rng.random() < 0.5
    extents = {x: side if is_square else int(rng.choice([2, 3, side, side + 3])) for x in output}
    extents |= {
        x: int(rng.choice([2, 3, 4, 9, 1, 0], p=[0.3, 0.2, 0.2, 0.2, 0.07, 0.03])) for x in "xyz"
    }
    terms = []
    for _ in range(rng.choice([1, 2, 3, 5, 14])):
        text, *operands = draw_term(rng, make, extents, output)
        terms.append((int(rng.integers(-2, 3)), text, *operands))
        if is_square and rng.random() < 0.4:
            permuted = text.split("->")[0] + "->" + "".join(rng.permutation(list(output)))
            terms.append((-1, permuted, *operands))
    return terms, tuple(extents[x] for x in output)


@pytest.mark.parametrize("elements", [1, 40, 3000, 100_000])
def test_random_sums_of_views(session, strided, integers, rng, dtype, elements):
    for _ in range(40 if elements < 10_000 else 4):
        maker = strided if rng.random() < 0.5 else integers
        terms, shape = draw_sum(rng, lambda shape, maker=maker: maker(shape, dtype), elements)
        if dtype.kind == "c":
            terms[0] = (2 - 1j, *terms[0][1:])
        expected = naive(terms)
        assert_array_equal(session.einsum_sum(terms), expected, strict=True)
        out = strided(shape, dtype)
        beta = int(rng.choice([0, 1, -2]))
        expected = expected + beta * out
        if not beta:
            out[...] = np.nan
        assert session.einsum_sum(terms, out=out, beta=beta) is out
        assert_array_equal(out, expected)


def test_operands_may_overlap_the_output(session, integers, rng, dtype):
    texts = ["ij->ij", "ij->ji", "ik,kj->ij", "ij,ji->ij", "ik,kl,lj->ij", "ii,ij->ij"]
    for _ in range(60):
        n = int(rng.choice([3, 17, 70]))
        memory = integers((n + 1, n + 1), dtype)
        views = [
            memory[:n, :n],
            memory[1:, 1:],
            memory[:n, :n].T,
            memory[:0:-1, 1:],
            integers((n, n), dtype),
        ]
        terms = [
            (
                int(rng.integers(1, 3)),
                text,
                *(views[i] for i in rng.integers(5, size=text.count(",") + 1)),
            )
            for text in map(str, rng.choice(texts, rng.integers(1, 4)))
        ]
        beta, expected = int(rng.integers(2)), memory.copy()
        expected[:n, :n] = naive(terms) + beta * views[0]
        session.einsum_sum(terms, out=views[0], beta=beta)
        assert_array_equal(memory, expected)


def test_the_bits_do_not_depend_on_the_budget(session, rng, dtype):
    for _ in range(5):
        terms, _ = draw_sum(rng, lambda shape: rng.normal(size=shape).astype(dtype), 150_000)
        results = set()
        for session.threads in (1, 2, 7):
            results.add(np.asarray(session.einsum_sum(terms)).tobytes())
        assert len(results) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elementwise_terms_round_as_numpy_does(session, rng, dtype):
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1e38]
    for n in (1, 5, 67, 300):
        a, b, c = (
            np.where(
                rng.random((n, n)) < 0.4, rng.choice(special, (n, n)), rng.normal(size=(n, n))
            ).astype(dtype)
            for _ in range(3)
        )
        with np.errstate(all="ignore"):
            expected = 0.3 * (a * b.T * c) - a + 0.0 * b + 1.7 * (c[0] * b)
        terms = [
            (0.3, "ij,ji,ij->ij", a, b, c),
            (-1, "ij", a),
            (0, "ij", b),
            (1.7, "j,ij->ij", c[0], b),
        ]
        for got, want in (
            (session.einsum_sum(terms), expected),
            (session.einsum_sum([(1, "ij", a)] * 2), a + a),
        ):
            assert_array_equal(got, want, strict=True)
            assert_array_equal(np.signbit(got) | np.isnan(got), np.signbit(want) | np.isnan(want))


@pytest.mark.parametrize("shape", [(2, 2, 3, 3), (3, 5, 2, 7), (7, 7, 7, 7)])
def test_every_permutation_of_short_axes(session, integers, dtype, shape):
    x = integers(shape, dtype)
    for labels in map("".join, itertools.permutations("abcd")):
        y = integers(np.einsum(f"abcd->{labels}", x).shape, dtype)
        terms = [(2, "abcd", y), (-1, f"abcd->{labels}", x)]
        assert_array_equal(session.einsum_sum(terms), naive(terms))


@pytest.mark.parametrize("rows", [10, 11])
@pytest.mark.parametrize("count", range(19, 25))
def test_the_output_may_be_the_last_term_wherever_the_first_pass_ends(rows, count):
    x, out = np.ones((rows, 1500, 3, 3, 3))[..., :2, :2, :2], np.ones((rows, 1500))
    tenon.einsum_sum([(1, "ijabc->ij", x)] * count + [(1, "ij->ij", out)], out=out)
    assert_array_equal(out, 8 * count + 1)


def description(capfd, terms, **keywords):
    result = tenon.Session(verbose=True).einsum_sum(terms, **keywords)
    assert_array_equal(result, naive(terms))
    return capfd.readouterr().err


def test_light_terms_are_one_pass(capfd, integers):
    a, v = integers((90, 90)), integers((90, 3))
    line = description(capfd, [(1, "ij", a), (-1, "ji", a), (2, "ik,jk->ij", v, v)])
    assert line.count("pass (") == 1
    assert "then" not in line


def test_one_product_under_other_labels_is_computed_once(capfd, integers):
    a, b = integers((60, 60)), integers((60, 60))
    same = [(1, "ik,kj->ij", a, b), (-1, "jk,ki->ij", a, b), (3, "rp,pq->qr", b.T, a.T)]
    assert len(re.findall("tiles", description(capfd, same))) == 1
    other = [(1, "ik,kj->ij", a, b), (1, "ki,kj->ij", a, b), (1, "ik,kj->ij", a, b.copy())]
    assert len(re.findall("tiles", description(capfd, other))) == 3


@pytest.mark.parametrize("count", [3000, 3001])
def test_terms_are_fused_along_the_output(capfd, integers, count):
    u, d = integers((count, 9, 9, 9)), integers((9, 9))
    terms = [(1, "ia,eajk->eijk", d, u), (2, "ja,eiak->eijk", d, u), (-1, "eijk", u)]
    assert "fused" in description(capfd, terms)


@pytest.mark.parametrize(
    "dtype",
    ["bool", "int8", "uint8", "int16", "uint32", "int64", "uint64", "float16", "longdouble", ">f8"],
)
def test_every_dtype(rng, dtype):
    dtype = np.dtype(dtype)
    for _ in range(15):
        terms, shape = draw_sum(rng, lambda shape: rng.integers(0, 3, shape).astype(dtype), 200)
        terms = [(1 if dtype.kind == "b" else abs(c), *rest) for c, *rest in terms]
        expected = naive(terms, "float64" if dtype.kind == "f" else "int64")
        expected = np.asarray(expected).astype(dtype.newbyteorder("="))
        assert_array_equal(tenon.einsum_sum(terms), expected, strict=True)
        out = np.ones(shape, dtype)
        assert_array_equal(tenon.einsum_sum(terms, out), np.broadcast_to(expected, shape))


def test_a_narrow_output_is_rounded_once():
    a, ones = np.full((40, 40), 51.25, "float16"), np.ones((40, 40), "float16")
    terms = [
        (1, "ik,kj->ij", a, ones),
        (1 / 64, "ki,kj->ij", ones, ones),
        (-1, "ki,jk->ij", a, ones),
    ]
    assert_array_equal(tenon.einsum_sum(terms), np.full((40, 40), 0.625, "float16"), strict=True)


def test_dtypes_and_coefficients_promote(integers):
    i, f = integers((4, 4), "int32"), integers((4, 4), "float32")
    for terms in (
        [(1, "ij", i), (2, "ji", f)],
        [(0.5, "ij", i), (1, "ji", i)],
        [(1j, "ij", f), (1, "ik,kj", f, f)],
        [(np.float32(2), "ij", f), [1, "ij", f.tolist()]],
    ):
        assert_array_equal(tenon.einsum_sum(iter(terms)), naive(terms), strict=True)
    halves = np.full((2, 2), fractions.Fraction(1, 2))
    terms = [(fractions.Fraction(1, 3), "ij", halves), (1, "ik,kj", halves, halves)]
    assert_array_equal(tenon.einsum_sum(terms), np.full((2, 2), fractions.Fraction(2, 3)))


def test_awkward_operands_and_outputs(awkward, integers):
    a, out = integers((5, 5)), integers((5, 5))
    terms = [(2, "ij", awkward(a)), (1, "ik,kj", a, awkward(a))]
    assert_array_equal(tenon.einsum_sum(terms, awkward(out), 3), naive(terms) + 3 * out)


@pytest.mark.parametrize("beta", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "large", "small"), [("float32", 1e20, 1e-30), ("float64", 1e160, 1e-250)]
)
def test_an_intermediate_out_of_range_does_no_harm(beta, dtype, large, small):
    v, m = np.full(100, large, dtype), np.full((100, 100), small, dtype)
    each = 100 * (large * small) * large
    out = np.full(100, each, dtype)
    tenon.einsum_sum([(1, "j", out.copy()), (2, "i,ij,i->j", v, m, v)], out, beta)
    assert_allclose(out, (3 + beta) * each, rtol=1e-5)


A, B = np.ones((2, 3)), np.ones((3, 2))


@pytest.mark.parametrize(
    ("terms", "keywords", "error", "message"),
    [
        ([], {}, ValueError, "no terms"),
        ([("ij", A)], {}, TypeError, r"term 0 is not \(coefficient"),
        ((1, "ij", A), {}, TypeError, "term 0 is not"),
        ([(1, "ij", A), ("2", "ij", A)], {}, TypeError, "coefficient of term 1 must be a number"),
        ([(1, "ij", A), (1, "ij", B)], {}, ValueError, "term 1.*extent"),
        ([(1, "ij", A), (1, "ij->j", A)], {}, ValueError, "term 1.*rank"),
        ([(1, "ij", A), (1, "ij->ik", A)], {}, ValueError, "term 1.*'k'"),
        ([(1, "ij", A)], {"beta": 1}, ValueError, "there is no out"),
        ([(1, "ij", A)], {"out": np.ones((2, 1))}, ValueError, "extent"),
        ([(1j, "ij", A)], {"out": np.ones((2, 3))}, TypeError, "cannot cast"),
        ([(1, "ij", A)], {"out": np.ones((2, 3), "f")}, TypeError, "cannot cast"),
        ([(1, "ij", A)], {"out": np.broadcast_to(1.0, (2, 3))}, ValueError, "read-only"),
        ([(1, "ij", A)] * 4097, {}, ValueError, "4096"),
    ],
)
def test_bad_input(terms, keywords, error, message):
    with pytest.raises(error, match=message):
        tenon.einsum_sum(terms, **keywords)
    assert np.all(keywords.get("out", 1) == 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of PyTorch's own modules
def test_tensors_with_and_without_gradients():
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    a, b = (torch.randn(4, 4, dtype=torch.complex128, requires_grad=True) for _ in range(2))
    c = torch.tensor(0.5, dtype=torch.float64, requires_grad=True)

    def f(a, b, c):
        return tenon.einsum_sum([(c, "ij->ji", a.conj()), (-2, "ik,kj", a, b), (1j, "ij", b)])

    expected = c * a.conj().T - 2 * a @ b + 1j * b
    torch.testing.assert_close(f(a, b, c), expected)
    assert torch.autograd.gradcheck(f, (a, b, c), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(f, (a, b, c))
    torch.testing.assert_close(torch.compile(f, fullgraph=True, backend="eager")(a, b, c), expected)
    with torch.no_grad():
        torch.testing.assert_close(f(a, b, c), expected)
        out = b.clone()
        assert tenon.einsum_sum([(1, "ji", out)], out, 2) is out
        torch.testing.assert_close(out, b.T + 2 * b)
        half = torch.ones(3, 3, dtype=torch.bfloat16)
        torch.testing.assert_close(
            tenon.einsum_sum([(0.5, "ij", half), (1, "ik,kj", half, half)]), 3.5 * half
        )


@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij->ji", "ij,jk,kl->il"])
@pytest.mark.parametrize("side", [3, 70])
def test_members_of_a_group_have_coefficients(session, integers, dtype, subscripts, side):
    alphas = [1, 1, -1, 0, 2j if dtype.kind == "c" else 2, -1]
    lists = [[integers((side, side), dtype) for _ in alphas] for _ in subscripts.split(",")]
    parts = [alpha * np.einsum(subscripts, *x) for alpha, *x in zip(alphas, *lists, strict=True)]
    assert_array_equal(session.grouped_einsum(subscripts, *lists, alpha=alphas), parts)
    out = integers((side, side), dtype)
    expected = 3 * out - sum(parts)
    session.grouped_einsum(subscripts, *lists, out=[out] * 6, alpha=-np.array(alphas), beta=3)
    assert_array_equal(out, expected)
    with pytest.raises(ValueError, match="a list of 6 numbers"):
        session.grouped_einsum(subscripts, *lists, alpha=[1, 2])
