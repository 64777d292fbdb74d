"""Networks of any magnitude."""

import math
from fractions import Fraction

import numpy as np
import pytest
from equations import draw, ising, joined, sliced
from numpy.testing import assert_allclose, assert_array_equal
from versions import is_before

import tenon
from tenon._orders.paths import written_order


def log_of(mantissa, exponent):
    return math.log(abs(mantissa)) + exponent * math.log(10)


@pytest.fixture(scope="module")
def lattice():
    subscripts, arrays = ising(16, 100, 0.44)
    return tenon.plan(subscripts, *arrays, optimize=written_order(len(arrays))), arrays


def test_a_partition_function_beyond_every_dtype(lattice):
    plan, arrays = lattice
    mantissa, exponent = plan(*arrays, strip_exponent=True)
    assert (mantissa, round(log_of(mantissa, exponent), 3)) == (1, 1465.807)
    with pytest.warns(RuntimeWarning, match="too large for float64") as caught:
        assert plan(*arrays) == np.inf
    assert caught[0].filename == __file__
    with np.errstate(over="ignore"):
        assert plan(*arrays) == np.inf


def test_one_that_is_too_small(lattice):
    plan, arrays = lattice
    small = [x / 5 for x in arrays]
    assert round(log_of(*plan(*small, strip_exponent=True)) + 1600 * math.log(5), 3) == 1465.807
    with pytest.warns(RuntimeWarning, match="too small for float64"):
        assert plan(*small) == 0


@pytest.mark.parametrize("first", [2.0**-40, 2.0**40])
def test_one_that_fits_though_its_intermediates_do_not(lattice, first):
    plan, arrays = lattice
    scaled = [x / 2.5 * (first if i < 800 else 1 / first) for i, x in enumerate(arrays)]
    assert round(math.log(plan(*scaled)) + 1600 * math.log(2.5), 3) == 1465.807


def test_in_single_precision():
    subscripts, arrays = ising(8, 60, 0.44)
    expected = math.log(tenon.einsum(subscripts, *arrays))
    narrow = [x.astype("float32") for x in arrays]
    mantissa, exponent = tenon.einsum(subscripts, *narrow, strip_exponent=True)
    assert mantissa.dtype == "float32"
    assert log_of(mantissa, exponent) == pytest.approx(expected, abs=1e-3)


def test_sums_alone_may_bring_a_small_intermediate_back():
    arrays = [np.full(64, 2.0**-600), np.full((64, 64), 2.0**-600), *[np.ones((64, 64))] * 198]
    labels = [(0,), *((i, i + 1) for i in range(199))]
    arguments = [x for pair in zip(arrays, labels, strict=True) for x in pair]
    assert tenon.einsum(*arguments, (), optimize=written_order(200)) == 1


def exact(subscripts, mantissas, powers):
    """In rational numbers."""
    wide = np.vectorize(lambda m, e: Fraction(int(m)) * Fraction(2) ** int(e), otypes=[object])
    return np.asarray(tenon.einsum(subscripts, *map(wide, mantissas, powers)), object)


@pytest.mark.parametrize("spread", ["none", "tensors", "elements"])
def test_random_networks(rng, session, dtype, spread):
    """No term is negative, so each element has a small relative error."""
    most = 0 if spread == "none" else np.finfo(dtype).maxexp - 8
    for _ in range(60):
        terms, output, shapes = draw(rng, int(rng.integers(1, 7)))
        subscripts, optimize = joined(terms, output), sliced(rng, terms, shapes)
        mantissas = [rng.integers(0, 6, shape) for shape in shapes]
        powers = [rng.integers(-most, most + 1, x if spread == "elements" else ()) for x in shapes]
        unit = 1j if dtype.kind == "c" else 1
        arrays = [
            np.asarray(unit * np.ldexp(m, e), dtype) for m, e in zip(mantissas, powers, strict=True)
        ]
        expected = exact(subscripts, mantissas, powers)
        top, eps = max(expected.flat), 30 * float(np.finfo(dtype).eps)
        mantissa, exponent = session.einsum(
            subscripts, *arrays, optimize=optimize, strip_exponent=True
        )
        assert (mantissa.dtype, mantissa.shape) == (dtype, expected.shape)
        if not top:
            assert (exponent, mantissa.any()) == (-np.inf, False)
            continue
        phase = unit ** len(arrays)
        assert_allclose(
            mantissa / phase, np.array(expected / top, float), 0, eps, err_msg=subscripts
        )
        size = math.log10(top.numerator) - math.log10(top.denominator)
        assert exponent == pytest.approx(size, rel=1e-14, abs=1e-12 + eps)
        if len(arrays) < 3 or not -most < size * math.log2(10) < most:
            continue
        plain = session.einsum(subscripts, *arrays, optimize=optimize) / phase
        assert_allclose(plain, np.array(expected, float), 0, eps * float(top), err_msg=subscripts)


def test_elements_too_far_apart_for_one_exponent():
    """Each grows by 2^40000, and comes back."""
    up, down = np.array([2.0**1000, 2.0**-1000]), np.array([2.0**-1000, 2.0**1000])
    arrays = [up] * 40 + [down] * 40 + [np.array([3.0, 5.0])]
    result = tenon.einsum(joined(["i"] * 81, "i"), *arrays, optimize=written_order(81))
    assert result.tolist() == [3, 5]


def test_what_is_not_finite_stays_so():
    x = np.array([np.inf, np.nan, -50])
    mantissa, exponent = tenon.einsum("i,->i", x, 2.0, strip_exponent=True)
    assert_array_equal(mantissa, [np.inf, np.nan, -1])
    assert exponent == pytest.approx(2)


def test_out_integers_and_empty_sums():
    out = np.empty((2, 2), order="F")
    mantissa, exponent = tenon.einsum("i,j", [1, 2], [5, 50], out=out, strip_exponent=True)
    assert (mantissa is out, exponent) == (True, pytest.approx(2))
    assert_allclose(out, [[0.05, 0.5], [0.1, 1]])
    assert tenon.einsum("i,i", [4], [25], strip_exponent=True) == (1, pytest.approx(2))
    assert tenon.einsum("i,i", [], [], strip_exponent=True) == (0, -np.inf)
    assert tenon.einsum("i->i", [], strip_exponent=True)[0].shape == (0,)
    assert tenon.plan("i", [10.0], strip_exponent=True)([10.0])[1] == pytest.approx(1)


@pytest.mark.parametrize("how", ["preset", "path", "tree", "sliced tree", "quimb"])
def test_the_patch_takes_cotengras_calls(how):
    cotengra = pytest.importorskip("cotengra")
    if "tree" not in how and is_before("cotengra", "0.7"):
        pytest.skip("only its trees take strip_exponent")
    subscripts, arrays = ising(4, 12, 30)
    terms = [tuple(x) for x in subscripts[:-2].split(",")]
    path = written_order(len(arrays))
    tree = cotengra.array_contract_tree(terms, (), shapes=[x.shape for x in arrays], optimize=path)
    if how == "sliced tree":
        tree.remove_ind_(tree.inputs[20][0])
    if how == "quimb":
        quimb = pytest.importorskip("quimb.tensor")
        network = quimb.TensorNetwork(map(quimb.Tensor, arrays, terms))

    def call():
        if how == "quimb":
            return network.contract(optimize="greedy", strip_exponent=True)
        if "tree" in how:
            return tree.contract(arrays, strip_exponent=True)
        optimize = "greedy" if how == "preset" else path
        return cotengra.array_contract(arrays, terms, (), optimize, strip_exponent=True)

    expected = call()
    with tenon.patch():
        call()
        before = tenon.default_session().stats()["plan_hits"]
        actual = call()
    assert tenon.default_session().stats()["plan_hits"] - before in (1, 2, 3)
    assert [type(x) for x in actual] == [type(x) for x in expected]
    assert log_of(*actual) == pytest.approx(log_of(*expected), rel=1e-14)


@pytest.mark.parametrize(("dtype", "power"), [("f4", 65), ("f8", 513)])
def test_terms_of_the_last_step_may_overflow_and_cancel(dtype, power):
    x = np.full(2, 2.0**power, dtype)
    y = x * np.array([1, 2.0**-10 - 1], dtype)
    assert tenon.einsum("i,i,i->", np.ones(2, dtype), x, y) == 2.0 ** (2 * power - 10)


def test_an_infinite_result_stays_so_beside_its_exponent():
    x = np.array([np.inf, 1])
    assert tenon.einsum("i,i,i->", x, x, x, strip_exponent=True) == (np.inf, 0)


def test_a_plan_that_strips_takes_integers():
    x = np.ones((10, 10), int)
    assert tenon.plan("ij,jk,kl->", x, x, x, strip_exponent=True)(x, x, x) == pytest.approx((1, 4))


def test_a_tree_of_two_operands_keeps_its_projection():
    cotengra = pytest.importorskip("cotengra")
    x = np.array([[1.0, 2], [3, 4]])
    tree = cotengra.array_contract_tree(["ab", "bc"], (), shapes=[x.shape] * 2, canonicalize=False)
    tree.remove_ind_("b", project=0)
    with pytest.raises(ValueError, match="projects a label"):
        tenon.einsum("ab,bc->", x, x, optimize=tree)
    with tenon.patch():
        mantissa, exponent = tree.contract([x, x], strip_exponent=True)
    assert mantissa * 10**exponent == pytest.approx(12)
