"""The other libraries under `tenon.patch()`, and with `backend="tenon"`."""

import cotengra
import numpy as np
import opt_einsum
import pytest
import quimb.tensor as qtn
from equations import draw, rand_equation
from numpy.testing import assert_allclose, assert_array_equal
from patching import compare, patched, plans_used
from pyscf import cc, gto, lib
from versions import needs

import tenon


def networks(rng, strided):
    for seed in range(25):
        subscripts, shapes = rand_equation(2 + seed % 4, 2, seed % 4, d_max=4, seed=seed)[:2]
        dtype = rng.choice(list("fdFD"))
        yield subscripts, [strided(shape, dtype) for shape in shapes]


@pytest.mark.parametrize("optimize", ["auto", "dp"])
def test_opt_einsum(rng, strided, optimize):
    for subscripts, operands in networks(rng, strided):
        assert compare(opt_einsum.contract, subscripts, *operands, optimize=optimize)
        shapes = [x.shape for x in operands]
        expression = opt_einsum.contract_expression(subscripts, *shapes, optimize=optimize)
        assert compare(expression, *operands)


def test_opt_einsum_keeps_its_constants_and_its_shared_intermediates(integers):
    a, b, c = (integers((40, 40)) for _ in range(3))
    compare(opt_einsum.contract_expression("ij,jk,kl", a, b, c.shape, constants=[0, 1]), c)
    with tenon.patch(), opt_einsum.shared_intermediates() as cache:
        assert_array_equal(opt_einsum.contract("ij,jk,kl", a, b, c), a @ b @ c)
    assert cache


@pytest.mark.parametrize("optimize", ["greedy", "optimal"])
def test_cotengra(rng, strided, optimize):
    taken = [
        compare(cotengra.einsum, subscripts, *operands, optimize=optimize)
        for subscripts, operands in networks(rng, strided)
    ]
    assert sum(taken) > 20


def test_cotengra_with_scalars_and_axes_of_one(rng, strided):
    for _ in range(150):
        terms, output, shapes = draw(rng, rng.integers(2, 5), broadcasts=False)
        operands = [strided(shape, "d") for shape in shapes]
        compare(cotengra.einsum, f"{','.join(terms)}->{output}", *operands, optimize="greedy")


@pytest.mark.parametrize("backend", [None, "tenon"])
@pytest.mark.parametrize("strip_exponent", [False, True])
def test_cotengra_with_slices_of_the_output(rng, backend, strip_exponent):
    inputs, output, shapes, sizes = cotengra.utils.rand_equation(8, 3, n_out=2, seed=1)
    operands = [rng.random(shape) for shape in shapes]
    tree = cotengra.array_contract_tree(
        inputs, output, sizes, optimize="greedy", canonicalize=False
    )
    expected = tree.contract(operands)
    tree = tree.remove_ind(output[0]).remove_ind(next(x for x in sizes if x not in output))
    actual, is_taken = (plans_used if backend else patched)(
        lambda: tree.contract(operands, backend=backend, strip_exponent=strip_exponent)
    )
    assert is_taken
    assert_allclose(actual[0] * 10 ** actual[1] if strip_exponent else actual, expected, 1e-12)


@pytest.mark.parametrize(
    "work",
    [
        lambda state: state.H @ state,
        lambda state: state.to_dense(),
        lambda state: (state.H & state).contract(all, optimize="optimal"),
        pytest.param(
            lambda state: (state.H & state).contract(all, strip_exponent=True)[1],
            marks=needs("cotengra", "0.7"),
        ),
        lambda state: (state[0] @ state[1]).data,
    ],
)
def test_quimb(work):
    state = qtn.MPS_rand_state(5, 4, dtype="complex128", seed=1) * 3
    expected = work(state)
    with qtn.contract_backend("tenon"):
        by_name = plans_used(lambda: work(state))
    for actual, is_taken in (by_name, patched(lambda: work(state))):
        assert is_taken
        assert type(actual) is type(expected)
        assert_allclose(actual, expected, 1e-12, 1e-14)


@pytest.mark.usefixtures("any_size")
def test_pyscfs_einsum(rng, strided):
    for subscripts in ("ijab,jkbc->kaic", "iajb,abk->kji", "ijab,klab->ijkl", "ijab,abc,ckd->dijk"):
        for _ in range(3):
            extents = dict(zip("ijkldabc", rng.integers(7, 10, 8), strict=True))
            terms = subscripts.partition("->")[0].split(",")
            operands = [strided([extents[x] for x in t], rng.choice(list("dD"))) for t in terms]
            assert compare(lib.einsum, subscripts, *operands)


@needs("pyscf", "2.12")
def test_pyscfs_scaled_sums(integers):
    from pyscf.cc import rccsdt

    a, b, c = (integers((50, 50)) for _ in range(3))

    def accumulate():
        out = c.copy()
        rccsdt._einsum("pyscf", "ik,jk->ji", a, b, out=out, alpha=2.0, beta=-1.0)
        return out

    assert compare(accumulate)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_pyscfs_coupled_cluster_energy():
    water = gto.M(atom="O 0 0 0; H 0 0.76 0.59; H 0 -0.76 0.59", basis="6-31g", verbose=0)
    field = water.RHF().run()
    expected = cc.rccsd.RCCSD(field).run().e_corr
    actual, is_taken = patched(lambda: cc.rccsd.RCCSD(field).run().e_corr)
    assert is_taken
    assert actual == pytest.approx(expected, abs=1e-11)


@pytest.fixture
def torch(monkeypatch):
    from tenon._patch.hosts import torch as adapters

    monkeypatch.setattr(adapters, "LEAST_FLOPS", 0)
    monkeypatch.setattr(adapters, "_recipes", adapters.Memory())
    return pytest.importorskip("torch")


@pytest.mark.parametrize("count", [2, 3])
def test_pytorchs_einsum_keeps_values_layouts_and_gradients(rng, integers, torch, count):
    def run(subscripts, operands):
        result = torch.einsum(subscripts, *operands)
        steps = [s for s, n in zip(result.stride(), result.shape, strict=True) if n > 1]
        gradients = torch.autograd.grad(result, operands, torch.ones_like(result))
        return result.dtype, steps, [x.tolist() for x in (result, *gradients)]

    for _ in range(100):
        terms, output, shapes = draw(rng, count, most_rank=4, most_extent=4)
        dtype, orders = rng.choice(list("fdFD")), [rng.permutation(len(x)) for x in shapes]
        operands = [
            torch.tensor(integers([shape[i] for i in order], dtype), requires_grad=True).permute(
                np.argsort(order).tolist()
            )
            for shape, order in zip(shapes, orders, strict=True)
        ]
        call = f"{','.join(terms)}->{output}", operands
        expected = run(*call)
        assert patched(lambda call=call: run(*call)) == (expected, True), call


def test_pytorchs_other_calls(torch):
    x = torch.arange(12.0).reshape(3, 4)
    calls = {
        lambda: torch.tensordot(x, x.T, 1): True,
        lambda: torch.tensordot(x, x, dims=([0], [0])): True,
        lambda: torch.einsum("ij,kj", [x, x]): True,
        lambda: torch.einsum(x, [0, 1], x, [2, 1]): True,
        lambda: torch.einsum("ij,kj", x.int(), x.int()): False,
        lambda: torch.vmap(lambda y: torch.einsum("j,kj", y, x))(x): False,
        lambda: torch.compile(
            lambda y: torch.einsum("ij,kj", y, y), backend="aot_eager", fullgraph=True
        )(x): False,
    }
    for call, is_taken in calls.items():
        expected = call()
        torch.compiler.reset()
        actual, was_taken = patched(call)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_stride=True)
        assert was_taken == is_taken
    with tenon.patch():
        assert torch.einsum("ij,kj", x.to("meta"), x.to("meta")).is_meta
        for subscripts, y in (("ij,jk", x), ("ij,kj", x.double()), ("ij,k1", x)):
            with pytest.raises(RuntimeError):
                torch.einsum(subscripts, x, y)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pytorchs_tangent_is_kept_in_a_graph_that_runs_eagerly(torch):
    forward_ad = torch.autograd.forward_ad

    def tangent(x):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x)
            return forward_ad.unpack_dual(torch.einsum("ij,jk", dual, dual) + dual).tangent

    with tenon.patch():
        assert torch.compile(tangent, backend="eager")(torch.ones(3, 3))[0, 0] == 7


def test_what_a_library_refuses_or_iterates_over_is_left_to_it(torch):
    x = np.ones((50, 50))
    compare(lambda: cotengra.array_contract([x, x], iter(["ij", "jk"]), "ik"))
    compare(opt_einsum.contract_expression("...j,jk", x.shape, x.shape), x[None], x)
    assert not hasattr(lib, "contract") or not compare(lib.contract, "ij,jk->ik", x, x, beta=3)
    with tenon.patch(), pytest.raises(TypeError):
        torch.tensordot(torch.tensor(x), torch.tensor(x), (1, 0))
