"""value_and_grad, against gradients that are taken one element at a time or by NumPy's einsum."""

import equations
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon


def by_elements(subscripts, operands, cotangent, i):
    """An einsum is linear in each operand."""
    gradient = np.zeros(operands[i].shape, np.complex128)
    for index in np.ndindex(gradient.shape):
        unit = np.zeros(gradient.shape)
        unit[index] = 1
        others = [x.astype(complex) for x in operands]
        gradient[index] = (
            np.einsum(subscripts, *others[:i], unit, *others[i + 1 :]) * cotangent
        ).sum()
    return gradient


def environments(terms, output, operands, cotangent):
    """For operands that have no diagonal, and no label of their own."""
    return [
        np.einsum(
            ",".join([output, *terms[:i], *terms[i + 1 :]]) + "->" + terms[i],
            cotangent,
            *operands[:i],
            *operands[i + 1 :],
            optimize="greedy",
        )
        for i in range(len(terms))
    ]


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_random_networks(rng, integers, strided, session, count):
    for _ in range(40):
        terms, output, shapes = equations.draw(rng, count)
        subscripts = f"{','.join(terms)}->{output}"
        dtypes = rng.choice([["float64"] * 2, ["complex128", "float32"], ["int64", "int8"]])
        operands = [strided(shape, rng.choice(dtypes)) for shape in shapes]
        operands[0] = operands[0].astype(dtypes[0])
        expected = np.einsum(subscripts, *(x.astype(dtypes[0]) for x in operands))
        cotangent = strided(expected.shape, dtypes[0])
        wanted = [i for i in range(count) if rng.random() < 0.7]
        value, gradients = session.value_and_grad(
            subscripts, *operands, argnums=wanted, cotangent=cotangent
        )
        assert_array_equal(value, expected, strict=True)
        for i, gradient in zip(wanted, gradients, strict=True):
            assert gradient.dtype == value.dtype
            assert_array_equal(
                gradient, by_elements(subscripts, operands, cotangent, i), subscripts
            )


@pytest.mark.parametrize("name", ["float64", "complex128", "float16"])
def test_slices_change_no_gradient(rng, name):
    cotengra = pytest.importorskip("cotengra")
    for seed in range(25):
        inputs, output, shapes, sizes = cotengra.utils.rand_equation(
            6, 3, n_out=seed % 3, n_hyper_in=seed % 2, n_hyper_out=seed % 2, d_max=3, seed=seed
        )
        terms, output = ["".join(x) for x in inputs], "".join(output)
        tree = cotengra.array_contract_tree(
            inputs, output, sizes, optimize="greedy", canonicalize=False
        )
        for label in rng.permutation(sorted(sizes))[:4]:
            tree.remove_ind_(str(label))
        operands = [rng.integers(-1, 2, shape).astype(name) for shape in shapes]
        cotangent = rng.integers(-1, 2, [sizes[x] for x in output]).astype(name)
        wanted = [i for i in range(6) if rng.random() < 0.6]
        subscripts = f"{','.join(terms)}->{output}"
        assert tenon.plan(subscripts, *operands, optimize=tree).slices
        value, gradients = tenon.value_and_grad(
            subscripts, *operands, argnums=wanted, cotangent=cotangent, optimize=tree
        )
        wide = [x.astype(complex) for x in (cotangent, *operands)]
        expected = environments(terms, output, wide[1:], wide[0])
        assert_array_equal(value, np.einsum(subscripts, *wide[1:], optimize="greedy"))
        for i, gradient in zip(wanted, gradients, strict=True):
            assert_array_equal(gradient, expected[i])


@pytest.mark.parametrize("limit", [3 << 20, 6 << 20])
def test_the_memory_limit_holds(rng, limit):
    terms = ["ai", "aj", "ak", "bi", "bj", "bk"]
    extents = {"a": 1001, "b": 997, "i": 3, "j": 4, "k": 5}
    operands = [rng.integers(-1, 2, [extents[x] for x in term]).astype(float) for term in terms]
    path = [(0, 3), (0, 2), (0, 1), (0, 1), (0, 1)]  # every intermediate has 8 MB
    session = tenon.Session(memory_limit=limit)
    _, gradients = session.value_and_grad(",".join(terms) + "->", *operands, optimize=path)
    assert 0 < session.stats()["bytes_peak"] <= limit
    for got, expected in zip(gradients, environments(terms, "", operands, 1.0), strict=True):
        assert_array_equal(got, expected)


def test_intermediates_are_shared_and_unwanted_gradients_left_out(capfd):
    session, chain = tenon.Session(verbose=True), [np.ones((64, 64))] * 3

    def products(argnums):
        session.value_and_grad(
            "ab,bc,cd->ad", *chain, argnums=argnums, cotangent=chain[0], optimize=[(0, 1), (0, 1)]
        )
        return [line.count("tiles") for line in capfd.readouterr().err.splitlines()]

    assert products(None) == [2, 4]
    assert products(0) == [2, 2]
    assert products(2) == [2, 1]


def test_a_scalar_needs_no_cotangent_and_one_argnum_gives_one_array():
    value, gradient = tenon.value_and_grad("ii", np.ones((3, 3), complex), argnums=-1)
    assert value == 3
    assert_array_equal(gradient, np.eye(3))


def test_an_empty_axis_gives_zeros():
    value, (x, y, z) = tenon.value_and_grad("ij,j,i->", np.ones((2, 0)), np.ones(0), np.ones(2))
    assert (value, x.shape, y.shape, z.tolist()) == (0, (2, 0), (0,), [0, 0])


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, ValueError, "needs a cotangent"),
        ({"cotangent": np.ones(3)}, ValueError, r"shape \(3,\), not \(2,\)"),
        ({"cotangent": np.ones(2, complex)}, TypeError, "cannot cast the cotangent"),
        ({"argnums": [2]}, ValueError, "there are 2 operands"),
    ],
)
def test_refusals(keywords, error, message):
    with pytest.raises(error, match=message):
        tenon.value_and_grad("ij,j", np.ones((2, 3)), np.ones(3), **keywords)
