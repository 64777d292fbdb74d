"""Chains whose steps are fused, beside the same steps one call at a time."""

import math
import re

import numpy as np
import pytest

import tenon

# Every step has `n`, which is long enough to be cut.
CHAINS = [
    "n,n,n->n",
    "n,n,n->",
    "na,na,na,na->an",
    "n,na,a->na",
    "na,n,nb->ab",
    "na,ab,nb->n",
    "nab,nbc,ndc->nad",
    "nabc,ia,jb,kc->nijk",
    "anb,anbc,anc->an",
    "anb,bc,nc,cd->dan",
    "nab,bx,nay,xc->cn",
    "na,n,na,n->na",
    "nab,nab,nab->b",
]


def draw_shapes(rng, equation):
    terms = equation.split("->")[0].split(",")
    extents = {label: int(rng.integers(2, 6)) for label in sorted(set("".join(terms)))}
    width = max(math.prod(extents[x] for x in term if x != "n") for term in terms)
    extents["n"] = int(rng.integers(300_000, 400_000)) // width
    return [[extents[label] for label in term] for term in terms]


def in_written_order(count):
    return [(0, 1), *((0, left - 1) for left in range(count - 1, 1, -1))]


def pair_by_pair(equation, operands):
    inputs, output = equation.split("->")
    (term, *terms), result = inputs.split(","), operands[0]
    for i, other in enumerate(terms):
        later = output + "".join(terms[i + 1 :])
        kept = "".join(x for x in dict.fromkeys(term + other) if x in later)
        kept = kept if i + 1 < len(terms) else output
        term, result = kept, tenon.einsum(f"{term},{other}->{kept}", result, operands[i + 1])
    return result


def is_fused(equation, *operands, session=tenon):
    return "fused" in session.explain(equation, *operands, optimize=in_written_order(len(operands)))


def has_long_pass(plan):
    """Whether a pass has three inputs or more."""
    return re.search(r"pass \([^)]*,[^)]*,", str(plan))


def test_fused_and_unfused_steps_agree(rng, dtype, integers, strided):
    fused = 0
    for equation in CHAINS:
        operands = [
            (strided if rng.random() < 0.3 else integers)(
                shape, dtype if i == 0 or rng.random() < 0.8 else np.finfo(dtype).dtype
            )
            for i, shape in enumerate(draw_shapes(rng, equation))
        ]
        expected = pair_by_pair(equation, operands)
        path = in_written_order(len(operands))
        np.testing.assert_array_equal(tenon.einsum(equation, *operands, optimize=path), expected)
        out = strided(np.shape(expected), rng.choice([dtype, "complex128"]))
        expected = 2 * expected - 3 * out
        tenon.einsum(equation, *operands, optimize=path, out=out, alpha=2, beta=-3)
        np.testing.assert_array_equal(out, expected, equation)
        fused += is_fused(equation, *operands)
    assert fused >= len(CHAINS) * 2 // 3


@pytest.mark.parametrize(
    "dtype", ["float32", "float64", "complex64", "complex128", "int32", "int64"]
)
@pytest.mark.parametrize(
    "equation",
    ["abc,abc,abc->abc", "a,abc,c->abc", "abc,b,ac->abc", "bc,ab,ac->abc", "abc,abc,c,abc->a"],
)
def test_elementwise_steps_are_one_pass(rng, integers, equation, dtype):
    extents = {"b": int(rng.integers(2, 9)), "c": int(rng.integers(128, 1500))}
    extents["a"] = 300_000 // math.prod(extents.values())
    *terms, output = equation.replace("->", ",").split(",")
    *operands, out = (integers([extents[x] + 1 for x in term], dtype) for term in (*terms, output))
    # Each is compact, or else has gaps and runs backwards along its slowest axis.
    *operands, out = (
        np.ascontiguousarray(view) if rng.random() < 0.5 else view[:: -1 if view.ndim > 1 else 1]
        for view in (x[(slice(1, None),) * x.ndim] for x in (*operands, out))
    )
    path, expected = in_written_order(len(terms)), np.einsum(equation, *operands)
    if output == "abc":  # before a sum, another layout may be cheaper
        assert has_long_pass(tenon.plan(equation, *operands, optimize=path))
    scaled = 2 * expected - 3 * out
    tenon.einsum(equation, *operands, optimize=path, out=out, alpha=2, beta=-3)
    np.testing.assert_array_equal(out, scaled)
    tenon.einsum(equation, *operands, optimize=path, out=out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("count", [4, 17, 18, 40])
@pytest.mark.parametrize("balanced", [False, True])
def test_any_tree_of_elementwise_steps_is_served(rng, count, balanced):
    operands = [rng.choice([-1.0, 0.5, 2.0], 70_001) for _ in range(count)]
    path = [(0, 1)] * (count - 1) if balanced else in_written_order(count)
    product = tenon.einsum(",".join("n" * count) + "->n", *operands, optimize=path)
    np.testing.assert_array_equal(product, math.prod(operands))


def test_elementwise_steps_before_a_sum_are_one_pass(integers):
    operands, path = [integers((2**18,)) for _ in range(4)], in_written_order(4)
    assert has_long_pass(tenon.plan("n,n,n,n->", *operands, optimize=path))
    assert tenon.einsum("n,n,n,n->", *operands, optimize=path) == math.prod(operands).sum()


@pytest.mark.parametrize("equation", ["n,n,n->", "na,n,nb->ab", "nabc,ia,jb,kc->nijk"])
def test_the_bits_do_not_depend_on_the_threads(rng, equation):
    operands = [rng.standard_normal(shape, "float32") for shape in draw_shapes(rng, equation)]
    assert is_fused(equation, *operands)
    path = in_written_order(len(operands))
    results = [
        tenon.Session(threads=threads).einsum(equation, *operands, optimize=path).tobytes()
        for threads in (1, 2, 3, 7)
    ]
    assert results == results[:1] * len(results)


@pytest.mark.parametrize("number", range(3))
def test_the_output_may_overlap_any_input(integers, number):
    operands = [integers((600, 600)) for _ in range(3)]
    assert is_fused("ij,ij,ij->ij", *operands)
    expected, out = math.prod(operands), operands[number][::-1]
    tenon.einsum("ij,ij,ij->ij", *operands, optimize=in_written_order(3), out=out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("number", range(3))
def test_an_overlap_is_served_where_fusing_no_longer_fits(integers, number):
    out = integers((400_000, 3, 6))
    operands = [integers(shape) for shape in (out.shape, (3,), out.shape[:2])]
    operands[number] = (out[::-1], out[0, :, 0], out[:, :, 1])[number]
    expected = np.einsum("nma,m,nm->nma", *operands)
    session = tenon.Session(memory_limit="32M" if number else "96M")
    session.einsum("nma,m,nm->nma", *operands, optimize=[(1, 2), (0, 1)], out=out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("equation", ["na,n,na->n", "na,n,na->a", "na,ab,nb->n"])
def test_steps_are_fused_within_the_slices_of_a_memory_limit(integers, equation):
    extents = {"n": 500_003, "a": 6, "b": 6}
    terms = equation.split("->")[0].split(",")
    operands = [integers([extents[label] for label in term]) for term in terms]
    session = tenon.Session(memory_limit="16M")
    plan = session.plan(equation, *operands, optimize=in_written_order(3))
    assert plan.slices
    assert "fused" in str(plan)
    np.testing.assert_array_equal(plan(*operands), pair_by_pair(equation, operands))


def test_a_fused_output_may_be_larger_than_the_caches(integers):
    rows, x, columns = integers((2051,)), integers((2051, 2053)), integers((2053,))
    assert is_fused("i,ij,j->ij", rows, x, columns)
    scaled = tenon.einsum("i,ij,j->ij", rows, x, columns, optimize=in_written_order(3))
    np.testing.assert_array_equal(scaled, rows[:, None] * x * columns)


def test_a_long_fused_sum_stays_accurate():
    x = np.broadcast_to(np.float32(1.1), (2**16, 1)) * np.ones(2**8, "float32")
    assert is_fused("ab,ab,ab->", x, x, x)
    assert tenon.einsum("ab,ab,ab->", x, x, x) == pytest.approx(x.size * float(x[0, 0]) ** 3, 1e-5)


def test_explain_names_the_fused_steps_and_no_intermediate_is_whole():
    shapes = [(100_000, 3, 3), (3, 3), (100_000, 3, 3), (3, 3)]
    plan = tenon.plan("nab,bc,ncd,de->nae", *shapes, shapes=True, optimize=in_written_order(4))
    assert "steps 0+1+2 fused" in str(plan)
    assert plan.peak_bytes < 100_000 * 9 * 8 / 4
    assert not plan.slices


def test_steps_that_are_all_arithmetic_stay_apart():
    assert "fused" not in tenon.explain("ab,bc,cd->ad", *[(2000, 2000)] * 3, shapes=True)


@pytest.mark.parametrize("equation", CHAINS)
def test_fused_gradients_are_the_einsums_of_the_other_factors(rng, integers, equation):
    operands = [integers(shape) for shape in draw_shapes(rng, equation)]
    *terms, output = equation.replace("->", ",").split(",")
    path = in_written_order(len(terms))
    cotangent = integers(np.shape(pair_by_pair(equation, operands)))
    _, gradients = tenon.value_and_grad(equation, *operands, cotangent=cotangent, optimize=path)
    for i, gradient in enumerate(gradients):
        others = ",".join([output, *terms[:i], *terms[i + 1 :]])
        ones = np.ones(gradient.shape)  # for a label that this factor alone has
        expected = np.einsum(
            f"{terms[i]},{others}->{terms[i]}",
            ones,
            cotangent,
            *operands[:i],
            *operands[i + 1 :],
            optimize=True,
        )
        np.testing.assert_array_equal(gradient, expected)


def test_a_backward_pass_is_fused(capfd, integers):
    x, y, w = integers((200_000, 16)), integers((200_000, 16)), integers((16, 16))
    tenon.Session(verbose=True).value_and_grad("na,ab,nb->n", x, w, y, cotangent=x[:, 0])
    lines = capfd.readouterr().err.splitlines()
    assert len(lines) == 2
    assert all("fused" in line for line in lines)
