"""Random calls, valid or not, beside numpy.einsum: the same result, or the same type of error."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from versions import is_before

import tenon

DTYPES = ["float32", "float64", "complex64", "complex128"] * 3 + ["int32", "bool", "float16"]
LABELS = "abcdeXY"


def draw_problem(rng):
    """Terms and shapes, with ellipses, diagonals, empty axes and broadcast ones."""
    extents = dict(zip(LABELS, rng.choice([0, *[1, 2, 2, 3, 3, 4] * 6], 7), strict=True))
    dots = rng.integers(1, 4, rng.integers(3))
    terms, shapes = [], []
    for _ in range(rng.integers(1, 7)):
        term = list(map(str, rng.choice([*LABELS], rng.integers(4))))
        own = {c: 1 if rng.random() < 0.1 else n for c, n in extents.items()}
        shape = [[own[c]] for c in term]
        if rng.random() < 0.3:
            at = rng.integers(len(term) + 1)
            term.insert(at, "...")
            shape.insert(at, [*dots[rng.integers(len(dots) + 1) :]])
        terms.append(term)
        shapes.append([n for part in shape for n in part])
    labels = sorted({c for term in terms for c in term} - {"..."})
    output = [*map(str, rng.permutation(labels)[: rng.integers(len(labels) + 1)]), "..."]
    return terms, shapes, None if rng.random() < 0.3 else [*map(str, rng.permutation(output))]


def as_text(terms, output):
    text = ",".join(map("".join, terms))
    return text if output is None else f"{text} -> {''.join(output)}"


def interleaved(terms, operands, output):
    def numbers(term):
        return [... if c == "..." else ord(c) - (97 - 26 if c.islower() else 65) for c in term]

    pairs = [x for pair in zip(operands, map(numbers, terms), strict=True) for x in pair]
    return pairs if output is None else [*pairs, numbers(output)]


def draw_path(rng, count):
    path = []
    while count > 1:
        step = rng.permutation(count)[: rng.choice([1, 2, 2, 2, 3])]
        path.append(tuple(step.tolist()))
        count -= len(step) - 1
    return ["einsum_path", *path]


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (TypeError, ValueError) as error:
        return type(error)


def test_valid_calls_give_numpys_result(rng, strided):
    for _ in range(1500):
        terms, shapes, output = draw_problem(rng)
        operands = [strided(shape, rng.choice(DTYPES)) for shape in shapes]
        if is_before("numpy", "2") and [] in shapes:
            continue  # it promotes by a scalar's value
        arguments = [as_text(terms, output), *operands]
        if rng.random() < 0.3:
            arguments = interleaved(terms, operands, output)
        options = {}
        if rng.random() < 0.3:
            options["order"] = str(rng.choice([*"CFAK"]))
        if rng.random() < 0.3:
            options |= {"dtype": rng.choice(DTYPES[:4]), "casting": "same_kind"}
        expected = outcome(np.einsum, *arguments, **options)
        has_kernels = getattr(expected, "dtype", None) in DTYPES[:4]
        if has_kernels and rng.random() < 0.5:
            choices = [True, "greedy", "optimal", draw_path(rng, len(terms))]
            options["optimize"] = choices[rng.integers(4)]
        got = outcome(tenon.einsum, *arguments, **options)
        case = f"{as_text(terms, output)} {shapes} {options}"
        # For one operand and no sum NumPy returns a view, whatever `dtype` and `order` say.
        viewed = shapes == [[]] or isinstance(getattr(expected, "base", None), np.ndarray)
        if len(terms) == 1 and viewed:
            wanted = options.get("dtype", operands[0].dtype)
            if np.can_cast(operands[0].dtype, wanted, "same_kind"):
                assert_array_equal(got, expected.astype(wanted), case, strict=True)
            else:
                assert got is TypeError, case
        elif isinstance(expected, type):
            assert got is expected, case
        else:
            assert_array_equal(got, expected, case, strict=True)
            if options.get("order") in ("C", "F"):
                assert np.asarray(got).flags[options["order"]], case


def test_alpha_and_beta_scale_the_result_and_out(rng, strided, dtype):
    alpha, beta = (2 - 1j, 1j) if dtype.kind == "c" else (2, -3)
    for _ in range(150):
        terms, shapes, output = draw_problem(rng)
        kinds = [dtype, np.finfo(dtype).dtype]
        operands = [strided(shape, kinds[rng.integers(2)]) for shape in shapes]
        product = np.einsum(as_text(terms, output), *operands)
        out = strided(product.shape, dtype)
        expected = alpha * product + beta * out
        got = tenon.einsum(as_text(terms, output), *operands, out=out, alpha=alpha, beta=beta)
        assert got is out
        assert_array_equal(out, expected, as_text(terms, output))


def test_damaged_subscripts_are_refused_exactly_where_numpy_refuses_them(rng, integers):
    refused = 0
    for _ in range(3000):
        terms, shapes, output = draw_problem(rng)
        operands = [integers(shape) for shape in shapes]
        text = as_text(terms, output)
        at = rng.integers(len(text) + 1)
        damage = rng.choice(["", *"ab,.->%$", "...", "->"])
        text = text[:at] + damage + text[at + rng.integers(2) :]
        expected, got = outcome(np.einsum, text, *operands), outcome(tenon.einsum, text, *operands)
        refused += expected is ValueError
        if isinstance(expected, type) or isinstance(got, type):
            assert got is expected, f"{text!r} {shapes}"
        else:
            assert_array_equal(got, expected, f"{text!r} {shapes}", strict=True)
    assert 1000 < refused < 2900


@pytest.mark.parametrize("axes", [0, 1, 2, ((), ()), (1, 0), ([2, -2], [-1, 0]), [[0], [2]]])
def test_tensordot_is_numpys(integers, dtype, axes):
    a, b = integers((3, 3, 3), dtype), integers((3, 3, 3))
    assert_array_equal(tenon.tensordot(a, b, axes), np.tensordot(a, b, axes), strict=True)


@pytest.mark.parametrize("axes", [1, ([0, 0], [0, 1]), ([0], [0, 1]), ([5], [0])])
def test_tensordot_refuses_axes_that_do_not_pair_up(axes):
    with pytest.raises(ValueError, match="tensordot"):
        tenon.tensordot(np.ones((2, 3)), np.ones((1, 2)), axes)


@pytest.mark.parametrize("name", sorted({*DTYPES}))
def test_copies_and_dots_are_numpys(strided, name):
    a, b = strided((5, 6, 7), name), strided((30, 7), name)
    for axes in (None, (1, -1, 0)):
        moved = tenon.transpose(a, axes)
        assert_array_equal(moved, np.transpose(a, axes), strict=True)
        assert moved.flags.c_contiguous
    copy = tenon.materialize(a)
    assert_array_equal(copy, a, strict=True)
    assert copy.flags.f_contiguous
    assert not np.shares_memory(copy, a)
    assert_array_equal(tenon.vdot(a, b), np.vdot(a, b), strict=True)
    assert_array_equal(tenon.norm_squared(a), np.vdot(a, a).real, strict=True)
