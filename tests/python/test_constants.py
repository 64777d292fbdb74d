"""Plans with constants."""

import gc
import pickle

import numpy as np
import pytest
from equations import draw, joined, sliced
from numpy.testing import assert_allclose, assert_array_equal
from patching import assert_alike, plans_used

import tenon


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float16", "float32", "complex128"])
def test_random_networks(rng, dtype):
    for _ in range(150):
        count = int(rng.integers(2, 7))
        terms, output, shapes = draw(rng, count)
        subscripts = joined(terms, output)
        arrays = [
            rng.integers(-1, 2, x).astype(dtype if rng.random() < 0.7 else bool) for x in shapes
        ]
        constants = [int(i) for i in rng.permutation(count)[: rng.integers(count)]]
        optimize = sliced(rng, terms, shapes) if rng.random() < 0.4 else False
        plan = tenon.plan(subscripts, *arrays, constants=constants, optimize=optimize)
        variables = [np.array(x, order="F") for i, x in enumerate(arrays) if i not in constants]
        expected = tenon.einsum(subscripts, *arrays)
        for own in (plan, pickle.loads(pickle.dumps(plan))):
            assert_array_equal(own(*variables), expected, f"{subscripts} {constants}", strict=True)


def test_the_search_does_steps_among_constants_once(rng):
    a, b, c, x = (rng.normal(size=shape) for shape in [(200, 200)] * 3 + [(200, 4)])
    plan = tenon.plan("ab,bc,cd,de->ae", a, b, c, x, constants=[0, 1, 2])
    assert plan.flops == 2 * 200 * 200 * 4
    assert (plan.constants, len(plan.path)) == ((0, 1, 2), 3)
    assert_allclose(plan(x), a @ b @ c @ x, 1e-9)


def test_so_does_that_of_a_long_chain(rng):
    arrays = [rng.normal(size=(60, 60)) / 8 for _ in range(30)] + [rng.normal(size=(60, 2))]
    arguments = [x for i, array in enumerate(arrays) for x in (array, (i, i + 1))]
    plan = tenon.plan(*arguments, constants=range(30), effort="high")
    assert plan.flops == 2 * 60 * 60 * 2


def test_factors_of_low_rank_stay_apart(rng):
    x, u, v = rng.normal(size=(8, 500)), rng.normal(size=(500, 4)), rng.normal(size=(4, 500))
    assert tenon.plan("bi,ir,rj->bj", x, u, v, constants=[1, 2]).flops == 2 * 2 * 8 * 500 * 4


def test_the_plan_keeps_its_own_copy(rng):
    session = tenon.Session()
    w, x = rng.normal(size=(300, 300)), rng.normal(size=(5, 300))
    expected = x @ w.T
    plan = session.plan("ji,bi->bj", w, x.shape, shapes=True, constants=[0])
    w[...] = np.nan
    assert_allclose(plan(x), expected, 0, 1e-11)
    assert session.stats()["bytes_in_use"] >= w.nbytes
    del plan
    gc.collect()
    assert session.stats()["bytes_in_use"] == 0


def test_constants_whose_product_is_out_of_range():
    big, small = np.full((3, 3), 1e200), np.full(3, 1e-300)
    plan = tenon.plan("ij,jk,k->i", big, big, small, constants=[0, 1], optimize=[(0, 1), (0, 1)])
    assert_allclose(plan(small), 9e100)
    assert plan(1 / small, strip_exponent=True)[1] == pytest.approx(700 + np.log10(9))


@pytest.mark.parametrize("semiring", ["max-plus", "log"])
def test_in_a_semiring(rng, semiring):
    arrays = [rng.normal(size=(20, 20)) for _ in range(3)]
    plan = tenon.plan("ij,jk,kl", *arrays, constants=[1, 2], semiring=semiring)
    assert_allclose(plan(arrays[0]), tenon.einsum("ij,jk,kl", *arrays, semiring=semiring))


def test_empty_axes_ellipses_and_out():
    w, x = np.ones((0, 3)), np.ones((2, 1, 3))
    assert tenon.plan("ji,...i->...j", w, x, constants=[0])(x).shape == (2, 1, 0)
    plan, out = tenon.plan("ji,...i", w, x, constants=[-1]), np.ones((2, 1, 0))
    assert plan(w, out=out) is out
    assert_array_equal(tenon.plan("ji,...i->...", w, x, constants=[0])(x), np.zeros((2, 1)))


def test_tensors_with_gradients(rng):
    torch = pytest.importorskip("torch")
    a, b, x = (torch.from_numpy(rng.normal(size=(6, 6))) for _ in range(3))
    plan = tenon.plan("ij,jk,kl", a, b, x, constants=[0, 1])
    plan(x.requires_grad_()).sum().backward()
    assert_allclose(x.grad, (a @ b).T @ torch.ones_like(a))


def test_refusals():
    x = np.ones((2, 2))
    with pytest.raises(ValueError, match="constants has 2, but there are 2"):
        tenon.plan("ij,jk", x, x, constants=[2])
    with pytest.raises(ValueError, match="every operand is a constant"):
        tenon.plan("ij,jk", x, x, constants=[0, 1])
    with pytest.raises(ValueError, match="takes 1 operands beside its constants, not 2"):
        tenon.plan("ij,jk", x, x, constants=[0])(x, x)


def test_the_patch_takes_expressions_with_constants(rng):
    opt_einsum = pytest.importorskip("opt_einsum")
    a, b, x, c = (rng.integers(-3, 4, (30, 30)).astype(float) for _ in range(4))
    path = [(0, 1), (0, 2), (0, 1)]
    expression = opt_einsum.contract_expression(
        "ij,jk,kl,lm->mi", a, b, x.shape, c, constants=[0, 1, 3], optimize=path
    )
    with tenon.patch():
        expression(x)
        c *= 2  # opt_einsum has no copy of this one
        actual, is_taken = plans_used(lambda: expression(x))
    assert is_taken
    assert_alike(actual, expression(x))


def test_constants_in_bfloat16_leave_the_plan_so():
    torch = pytest.importorskip("torch")
    x = torch.ones(4, 4, dtype=torch.bfloat16)
    result = tenon.plan("ij,jk,kl->il", x, x, x, constants=[0])(x, x)
    assert result.dtype == torch.bfloat16
    assert (result == 16).all()


def test_an_error_tells_only_of_the_operands_that_are_passed():
    x = np.ones((6, 6))
    with pytest.raises(ValueError, match=r"\(\(6, 6\), \(6, 6\)\), not \(\(6, 6\), \(3, 6\)\)"):
        tenon.plan("ij,jk,kl->", x, x, x, constants=[0])(x, x[:3])
