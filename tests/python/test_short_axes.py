"""A long axis `n` beside short ones, in the layouts that have loops of their own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "equation",
    [
        "ns->s",
        "xns->sx",
        "sn,n->ns",
        "xsn,xn->xns",
        "sn,s->n",
        "sn->n",
        "sn,sn->n",
        "ns,ns->n",
        "n,s->ns",
        "nxs,nys->nxy",
    ],
)
def test_results_are_exact(session, integers, rng, dtype, equation):
    inputs, output = equation.split("->")
    for short in (2, 3, 4, 7, 16, 19):
        extents = {"s": short, "n": int(rng.integers(17_000, 24_000)) // short, "x": 2, "y": 3}
        operands = [integers([extents[x] for x in term], dtype) for term in inputs.split(",")]
        expected = np.einsum(equation, *operands)
        assert_array_equal(session.einsum(equation, *operands, order="C"), expected, strict=True)
        out = integers([extents[x] for x in output], dtype)
        alpha, beta = (2 - 1j, 1j) if dtype.kind == "c" else (2, -1)
        expected = alpha * expected + beta * out
        session.einsum(equation, *operands, out=out, alpha=alpha, beta=beta)
        assert_array_equal(out, expected, strict=True)


@pytest.mark.parametrize("equation", ["nx,ns->nxs", "xsn,ns->nxs", "nsx->nxs", "nsx,nxs->nxs"])
def test_two_short_axes_are_interleaved(session, integers, rng, dtype, equation):
    terms = equation.split("->")[0].split(",")
    for x, s in ((3, 3), (5, 3), (3, 6), (5, 5), (7, 7), (9, 7), (5, 13)):
        extents = {"x": x, "s": s, "n": int(rng.integers(17_000, 24_000)) // (x * s)}
        operands = [integers([extents[label] for label in term], dtype) for term in terms]
        result = session.einsum(equation, *operands, out=np.empty((extents["n"], x, s), dtype))
        assert_array_equal(result, np.einsum(equation, *operands))


@pytest.mark.parametrize("equation", ["xns,s->xns", "xns,xs->xns", "xns,n->xns", "xn,s->xns"])
def test_short_rows_of_an_output_beyond_the_caches(session, integers, rng, dtype, equation):
    s = int(rng.integers(33, 250))
    extents = {"s": s, "n": 61, "x": (17 << 20) // (61 * s * dtype.itemsize)}
    terms = equation.split("->")[0].split(",")
    operands = [integers([extents[label] for label in term], dtype) for term in terms]
    expected = np.einsum(equation, *operands)
    out = np.full(expected.size + 2, 7, dtype)
    result = session.einsum(equation, *operands, out=out[1:-1].reshape(expected.shape))
    assert np.array_equal(result, expected)
    assert out[0] == out[-1] == 7
    session.einsum(equation, *operands, out=result, alpha=2, beta=-3)
    assert np.array_equal(result, -expected)


@pytest.mark.parametrize("equation", ["kn,ks->ns", "kn,skx->xns", "ykn,skx->xnys", "xkn,xks->xns"])
@pytest.mark.parametrize("gap", [0, 1])
def test_short_columns_are_interleaved(session, integers, rng, dtype, equation, gap):
    inputs = equation.split("->")[0]
    for s, n, k in ((2, 512, 3), (3, 512, 3), (2, 37, 5), (3, 1001, 2), (3, 70, 300)):
        extents = {"s": s, "n": n, "k": k, "x": int(rng.integers(5, 30)), "y": 4}
        operands = [integers([extents[x] for x in term], dtype) for term in inputs.split(",")]
        product = np.einsum(equation, *operands)
        for alpha, beta in ((1, 0), (2, 0), (2, -1), (1j, 1 + 1j) if dtype.kind == "c" else (1, 1)):
            whole = integers([*product.shape[:-1], s + gap], dtype)
            expected = whole.copy()
            expected[..., :s] = alpha * product + beta * whole[..., :s]
            session.einsum(equation, *operands, out=whole[..., :s], alpha=alpha, beta=beta)
            assert_array_equal(whole, expected)


@pytest.mark.parametrize("equation", ["n,kxns->xns", "knxs,ns->sxn", "xnk,nx->nx"])
def test_a_short_sum_in_one_input(session, integers, dtype, equation):
    for k in (2, 3):
        extents = {"k": k, "n": 256, "x": 33, "s": 4}
        terms = equation.split("->")[0].split(",")
        operands = [integers([extents[x] for x in term], dtype) for term in terms]
        assert_array_equal(
            session.einsum(equation, *operands, order="C"), np.einsum(equation, *operands)
        )


@pytest.mark.parametrize(
    "equation",
    [
        "ns->n",
        "ns,s->n",
        "ns,ns->n",
        "ns,sn->n",
        "sn,ns->n",
        "xns,xs->xn",
        "nxs,xns->xn",
        "ns,x->n",
    ],
)
def test_short_sums_that_lie_one_after_another(session, integers, dtype, equation):
    inputs, output = equation.split("->")
    for s, n, x in ((2, 128, 3), (3, 256, 2), (4, 1000, 5), (2, 70_001, 2), (3, 50_000, 2)):
        extents = {"s": s, "n": n, "x": x}
        operands = [integers([extents[x] for x in term], dtype) for term in inputs.split(",")]
        expected = np.einsum(equation, *operands)
        assert_array_equal(session.einsum(equation, *operands, order="C"), expected, strict=True)
        out = integers([extents[x] for x in output], dtype)
        expected = 2 * expected - out
        session.einsum(equation, *operands, out=out, alpha=2, beta=-1)
        assert_array_equal(out, expected, strict=True)
