"""blocks.einsum, against the dense einsum of the same tensors."""

import itertools

import equations
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon


def dense(blocks, term, sectors, dtype):
    array = np.zeros([sum(sectors[x].values()) for x in term], dtype)
    starts = {
        x: dict(zip(sectors[x], itertools.accumulate(sectors[x].values(), initial=0), strict=False))
        for x in term
    }
    for key, block in blocks.items():
        assert block.shape == tuple(sectors[x][k] for x, k in zip(term, key, strict=True))
        array[
            tuple(
                slice(starts[x][k], starts[x][k] + sectors[x][k])
                for x, k in zip(term, key, strict=True)
            )
        ] = block
    return array


def meeting_keys(terms, output, operands, sectors):
    labels = sorted(set("".join(terms)))
    choices = (
        dict(zip(labels, keys, strict=True))
        for keys in itertools.product(*(sectors[x] for x in labels))
    )
    return {
        tuple(choice[x] for x in output)
        for choice in choices
        if all(
            tuple(choice[x] for x in term) in blocks
            for term, blocks in zip(terms, operands, strict=True)
        )
    }


KEYS = [0, -1, "up", (1, 0.5), 2**70]
MIXES = [
    ["float64"],
    ["float32"],
    ["complex128", "float64"],
    ["complex64"],
    ["int64", "int8"],
    ["int16"],
    ["bool"],
]


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_random_networks(rng, integers, strided, session, count):
    for _ in range(60):
        terms, output, _ = equations.draw(rng, count)
        subscripts, names = f"{','.join(terms)}->{output}", MIXES[rng.integers(len(MIXES))]
        longest, make = 9 if count < 3 else 3, strided if rng.random() < 0.3 else integers
        sectors = {
            x: {
                KEYS[i]: rng.integers(longest + 1) for i in rng.permutation(5)[: rng.integers(1, 4)]
            }
            for x in "abcde"
        }
        operands, density = [], rng.choice([0.3, 0.7, 1])
        for term in terms:
            keys = [
                key
                for key in itertools.product(*(sectors[x] for x in term))
                if rng.random() < density
            ]
            shapes = ([sectors[x][k] for x, k in zip(term, key, strict=True)] for key in keys)
            operands.append(
                {
                    key: make(shape, rng.choice(names))
                    for key, shape in zip(keys, shapes, strict=True)
                }
            )
        result = tenon.blocks.einsum(subscripts, *operands, session=session)
        assert set(result) == meeting_keys(terms, output, operands, sectors), subscripts
        if result:
            dtype = np.result_type(*{block.dtype for x in operands for block in x.values()})
            assert {block.dtype for block in result.values()} == {dtype}
            wholes = [
                dense(x, term, sectors, dtype) for x, term in zip(operands, terms, strict=True)
            ]
            assert_array_equal(
                dense(result, output, sectors, dtype), np.einsum(subscripts, *wholes), subscripts
            )


def test_large_and_small_blocks_together(integers):
    sectors = {x: {0: 1, 1: 150, 2: 37} for x in "abcd"}
    terms = ["ab", "cb", "cd"]
    operands = [
        {(i, j): integers((sectors["a"][i], sectors["a"][j])) for i in range(3) for j in range(3)}
        for _ in terms
    ]
    a, b, c = (dense(x, term, sectors, float) for x, term in zip(operands, terms, strict=True))
    assert_array_equal(
        dense(tenon.blocks.einsum("ab,cb,cd", *operands), "ad", sectors, float), a @ b.T @ c
    )


def test_half_precision_is_summed_in_single():
    x = {(i,): np.ones(1, np.float16) for i in range(4096)}
    assert tenon.blocks.einsum("i,i", x, x)[()] == 4096


def test_the_order_follows_the_blocks_that_are_there():
    """Dense, the second pair would be the cheaper start. But the first has a single product."""
    one, session = np.ones((8, 8)), tenon.Session()
    a = {(i, i): one for i in range(200)}
    b = {(0, 0): one} | {(200 + j, k): one for j in range(100) for k in range(30)}
    c = {(k, m): one for k in range(30) for m in range(30)}
    result = tenon.blocks.einsum("ij,jk,km", a, b, c, session=session)
    assert len(result) == 30
    assert session.stats()["bytes_peak"] < 100_000  # b times c would take 1.5 MB


def test_matching_is_cached_by_structure():
    session = tenon.Session()
    for value in (1.0, 2.0):
        x = {(0, 1): np.full((2, 3), value), (1, 0): np.full((3, 2), value)}
        assert tenon.blocks.einsum("ij,ji", x, x, session=session)[()] == 12 * value**2
    assert (session.stats()["plan_misses"], session.stats()["plan_hits"]) == (1, 1)
    assert (
        tenon.blocks.einsum(
            "ij,ji", x, dict(zip([(2, 1), (1, 0)], x.values(), strict=True)), session=session
        )[()]
        == 24
    )


def test_a_hundred_thousand_blocks():
    one = np.ones((2, 2))
    x = {(i, i + 1): one for i in range(100_000)}
    session = tenon.Session(pool_limit="1G")
    for _ in range(2):
        result = tenon.blocks.einsum("ij,jk,kl", x, x, x, session=session)
    assert session.stats()["plan_hits"] == 1
    assert list(result) == [(i, i + 3) for i in range(99_998)]
    assert (np.array(list(result.values())) == 4).all()


def test_too_many_pairs_are_refused_before_they_are_listed():
    x = {(i,): np.ones(1) for i in range(10_000)}
    with pytest.raises(ValueError, match="100000000 pairs of blocks"):
        tenon.blocks.einsum("i,j", x, x)
    assert tenon.blocks.einsum("i,j->", x, x)[()] == 1e8


def test_blocks_that_disagree_are_both_named():
    a, b = {("x", 0): np.ones((2, 2)), ("x", 1): np.ones((2, 3))}, {(1, "y"): np.ones((4, 2))}
    message = r"block \(1, 'y'\) of operand 1 has extent 4 .* "
    message += r"block \('x', 1\) of operand 0 has extent 3 .* 'j'"
    with pytest.raises(ValueError, match=message):
        tenon.blocks.einsum("ij,jk", a, b)


@pytest.mark.parametrize(
    ("operand", "error", "message"),
    [
        (np.ones(2), TypeError, "not a dict"),
        ({0: np.ones(2)}, TypeError, "no tuple"),
        ({(0,): np.ones(2), (0, 1): np.ones(2)}, ValueError, "different lengths"),
        ({(0,): np.ones((2, 2))}, ValueError, r"block \(0,\) of operand 0 has the rank 2"),
        ({(0, 0): np.ones((2, 2))}, ValueError, "1 labels for input 0"),
        ({(0,): np.ones(2, np.longdouble)}, TypeError, "no kernels"),
    ],
)
def test_refusals(operand, error, message):
    with pytest.raises(error, match=message):
        tenon.blocks.einsum("i->", operand)


def test_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    z = torch.full((2,), 1j)
    assert torch.equal(
        tenon.blocks.einsum("i,i", {(0,): z.conj()}, {(0,): z})[()], torch.tensor(2 + 0j)
    )
