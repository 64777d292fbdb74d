"""grouped_einsum, against a loop over NumPy's einsum."""

import equations
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

DTYPES = [
    "float32",
    "float64",
    "complex64",
    "complex128",
    "int32",
    "int64",
    "int8",
    "float16",
    "bool",
]


@pytest.mark.parametrize("name", DTYPES)
def test_products_of_every_small_size(rng, integers, session, name):
    sizes = [
        *((m, n, 3) for m in range(1, 15) for n in range(1, 53, 3)),
        *rng.integers(0, 40, (100, 3)),
    ]
    left, right = (
        [integers((m, k), name) for m, _, k in sizes],
        [integers((k, n), name) for _, n, k in sizes],
    )
    for got, a, b in zip(
        session.grouped_einsum("mk,kn->mn", left, right), left, right, strict=True
    ):
        assert_array_equal(got, a @ b, strict=True)


@pytest.mark.parametrize("factors", [1, 2, 3])
def test_random_members_add_into_shared_outputs(rng, integers, strided, session, factors):
    for _ in range(120 if factors == 2 else 40):
        terms, output, _ = equations.draw(rng, factors)
        subscripts, name = f"{','.join(terms)}->{output}", rng.choice(DTYPES[:6])
        make = strided if rng.random() < 0.5 else integers
        kinds = [dict(zip("abcde", rng.integers(0, 10, 5), strict=True)) for _ in range(3)]
        outs = [make([kind[x] for x in output], name) for kind in kinds]
        alpha, beta = rng.choice([1, 1, 0, -2]), rng.choice([0, 1, 3])
        expected, lists, targets, made = [beta * x for x in outs], [], [], {}
        for target in [0, 1, 2, *rng.integers(3, size=5)]:
            extents = {x: kinds[target if x in output else rng.integers(2)][x] for x in "abcde"}
            shapes = [tuple(extents[x] for x in term) for term in terms]
            operands = [made.setdefault(shape, make(shape, name)) for shape in shapes]
            expected[target] = expected[target] + alpha * np.einsum(subscripts, *operands)
            lists.append(operands), targets.append(outs[target][...])
        session.grouped_einsum(
            subscripts, *zip(*lists, strict=True), out=targets, alpha=alpha, beta=beta
        )
        for got, wanted in zip(outs, expected, strict=True):
            assert_array_equal(got, wanted, subscripts)


def mixed_group(rng):
    """One large member, many that add into one output, and many of their own."""
    sizes = [(300, 310, 320), *[(20, 21, 90)] * 400, *rng.integers(1, 30, (300, 3))]
    left = [rng.random((m, k), np.float32) for m, _, k in sizes]
    right = [rng.random((k, n), np.float32) for _, n, k in sizes]
    out = [np.empty((m, n), np.float32) for m, n, _ in sizes]
    out[1:401] = [out[1]] * 400
    return left, right, out


def test_the_bits_do_not_depend_on_the_threads(rng):
    left, right, out = mixed_group(rng)
    results = set()
    for threads in (1, 2, 3, 7):
        tenon.Session(threads=threads).grouped_einsum("mk,kn->mn", left, right, out=out)
        results.add(b"".join(x.tobytes() for x in out))
    assert len(results) == 1
    np.testing.assert_allclose(out[0], left[0] @ right[0], rtol=1e-5)
    np.testing.assert_allclose(
        out[1], np.hstack(left[1:401]).astype(float) @ np.vstack(right[1:401]), rtol=1e-5
    )


def test_one_large_member_among_small_ones_uses_every_thread(capfd):
    arrays = [np.ones((n, n)) for n in (2, 500, 3)]
    tenon.Session(threads=4, verbose=True).grouped_einsum("ij,jk", arrays, arrays)
    assert "threads=4" in capfd.readouterr().err


def test_a_block_that_is_used_often_is_packed_once(capfd, integers):
    weight, rows = integers((16, 12)), [integers((n, 12)) for n in range(1, 9)]
    results = tenon.Session(verbose=True).grouped_einsum("mk,nk->mn", rows, weight)
    assert "group of 1 tasks, then group of 8 tasks" in capfd.readouterr().err
    assert_array_equal(np.vstack(results), np.vstack(rows) @ weight.T)


def test_a_narrow_output_is_rounded_once():
    out, one = np.full((), 2048, np.float16), np.ones(1, np.float16)
    tenon.grouped_einsum("i,i", [one] * 1000, one, out=[out] * 1000, beta=1)
    assert out == 3048


def test_zero_scalars_drop_nan():
    nan, one = np.full((5, 5), np.nan), np.ones((5, 5))
    assert (
        tenon.grouped_einsum("ij,jk", [nan], [nan], out=[one.copy()], alpha=0, beta=2)[0] == 2
    ).all()
    assert (tenon.grouped_einsum("ij,jk", [one], [one], out=[nan.copy()])[0] == 5).all()
    assert (tenon.grouped_einsum("ij,jk", [one[:, :0]], [one[:0]], out=[nan.copy()])[0] == 0).all()


def test_any_kind_of_operand(awkward):
    x = np.arange(4.0).reshape(2, 2)
    results = tenon.grouped_einsum("ij,jk", [awkward(x), x.tolist()], [x.astype("f"), 1j * x])
    assert_array_equal(results, [x @ x, 1j * x @ x])


def test_outputs_may_interleave_but_not_overlap():
    x, whole = np.ones((4, 2)), np.zeros((4, 5))
    tenon.grouped_einsum("ij->ij", [x, 2 * x], out=[whole[:, 2:4], whole[:, :2]])
    for inputs, outs in (
        ([x, x], [whole[:, :2], whole[:, 1:3]]),
        ([x, whole[:, 1:3]], [whole[:, :2], x.copy()]),
    ):
        with pytest.raises(ValueError, match="may overlap output"):
            tenon.grouped_einsum("ij->ij", inputs, out=outs)
    assert whole.tolist() == [[2, 2, 1, 1, 0]] * 4


def test_a_bad_member_is_named_and_nothing_is_written():
    x, out = np.ones((2, 2)), [np.zeros((2, 2)), np.zeros((2, 2))]
    with pytest.raises(ValueError, match=r"member 1: .* has extent 3"):
        tenon.grouped_einsum("ij,jk", [x, x], [x, np.ones((3, 2))], out=out)
    with pytest.raises(ValueError, match=r"lengths \[1, 2\]"):
        tenon.grouped_einsum("ij,jk", [x], x, out=out)
    with pytest.raises(TypeError, match="cannot cast"):
        tenon.grouped_einsum("ij,jk", [x, x], 1j * x, out=out)
    assert not np.any(out)


def test_other_collections_are_lists_too_and_mistakes_are_named():
    x = {"a": np.ones(2), "b": np.ones(3)}
    assert tenon.grouped_einsum("i,i", x.values(), (2 * y for y in x.values())) == [4, 6]
    with pytest.raises(TypeError, match="member 1: operand 0 is a NoneType"):
        tenon.grouped_einsum("i->", [x["a"], None])
    with pytest.raises(TypeError, match="the subscripts are a list"):
        tenon.grouped_einsum([x["a"]], [x["a"]])
