"""NumPy's functions under `tenon.patch()` give what they do without it."""

import inspect
import itertools
import pickle
import re
import sys

import dask.array as da
import numpy as np
import opt_einsum
import pint
import pytest
from equations import draw
from numpy.testing import assert_array_equal
from patching import assert_alike, compare, plans_used, report_of
from versions import needs

import tenon

BIG = np.ones((100, 100))


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("optimize", [False, True, "optimal"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_einsum_keeps_values_dtypes_layouts_and_views(rng, strided, count, optimize):
    taken = 0
    for _ in range(150):
        terms, output, shapes = draw(rng, count, most_rank=4, most_extent=5)
        dtypes = rng.choice(list("fdFD"), count) if rng.random() < 0.8 else "l" * count
        operands = list(map(strided, shapes, dtypes))
        if rng.random() < 0.2:
            operands[0] = np.broadcast_to(operands[0][(slice(1),) * len(shapes[0])], shapes[0])
        subscripts = ",".join(terms) + (f"->{output}" if rng.random() < 0.8 else "")
        keywords = {"order": str(rng.choice(list("CFA")))} if rng.random() < 0.3 else {}
        taken += compare(np.einsum, subscripts, *operands, optimize=optimize, **keywords)
    assert taken > 50


def test_tensordot_keeps_values_dtypes_and_layouts(rng, strided):
    for _ in range(200):
        summed = list(rng.integers(1, 5, rng.integers(3)))
        shapes = [[*summed, *rng.integers(1, 5, rng.integers(3))] for _ in range(2)]
        orders = [rng.permutation(len(shape)) for shape in shapes]
        a, b = (
            strided(shape, rng.choice(list("fdFD"))).transpose(order)
            for shape, order in zip(shapes, orders, strict=True)
        )
        axes = [list(np.argsort(order)[: len(summed)]) for order in orders]
        # NumPy 1 goes by the value of a scalar for the result's dtype, so it keeps such a call.
        is_kept = np.__version__ < "2" and a.dtype != b.dtype and not (a.ndim and b.ndim)
        assert compare(np.tensordot, a, b, axes) != is_kept


@pytest.mark.parametrize(
    ("call", "is_taken"),
    [
        (lambda x: np.einsum(x, [0, 1], x, [1, 2], [2, 0]), True),
        (lambda x: np.einsum("...j, jk -> k...", x, x), True),
        (lambda x: np.einsum("ij,jk,kl", x, x, x, optimize=["einsum_path", (1, 2), (0, 1)]), True),
        (lambda x: np.einsum("ij,jk", x, x, out=np.zeros_like(x)), True),
        (lambda x: np.einsum("ij,jk", x, x, dtype=float, casting="no"), True),
        pytest.param(lambda x: np.linalg.tensordot(x, x, axes=1), True, marks=needs("numpy", "2")),
        (lambda x: np.einsum("ij,jk", x, x, dtype=complex), False),
        (lambda x: np.einsum("ij,jk", x, x, out=np.zeros_like(x, complex)), False),
        (lambda x: np.einsum("ij,jk", x.astype("i1"), x.astype("i1")), True),
        (lambda x: np.einsum("ij,jk", x > 0, x > 0), True),
        (lambda x: np.einsum("ij,jk", x > 2, x > 2, optimize=True), True),
        (lambda x: np.einsum("ij,jk,kl", x, x > 0, x, optimize=True), True),
        (lambda x: np.tensordot(x > 0, x.astype(int), 1), True),
        (lambda x: np.einsum("ij,jk", x.astype(">f8"), x), False),
        (lambda x: np.einsum("ij,jk", x[:0], x, optimize=True), False),
        (lambda x: np.einsum("ij,jk", np.ma.array(x), x, optimize=True), False),
        (lambda x: np.tensordot(x.tolist(), x, 1), False),
        (lambda x: np.tensordot(x[:9].astype(object), x, 1), False),
        (lambda x: np.einsum("i,i", x[0], x[0]), False),
    ],
)
def test_every_way_to_call(integers, call, is_taken):
    assert compare(call, integers((100, 100))) == is_taken


@pytest.mark.parametrize(
    "call",
    [
        lambda: np.einsum(),
        lambda: np.einsum("ij,jk", BIG),
        lambda: np.einsum("ij,jk", BIG, BIG[:99]),
        lambda: np.einsum("ij,jk", BIG, BIG[:99], optimize=True),
        lambda: np.einsum("ij,j1", BIG, BIG),
        lambda: np.einsum("ij,j\N{GREEK SMALL LETTER MU}", BIG, BIG),
        lambda: np.einsum(BIG, [0, 60], BIG, [60, 1]),
        lambda: np.einsum("ij,jk", BIG, BIG, alpha=2),
        lambda: np.einsum("ij,jk", BIG, BIG, order="X"),
        lambda: np.einsum("ij,jk,kl", BIG, BIG, BIG, optimize="best"),
        lambda: np.einsum("ij,jk", BIG, BIG.astype("f"), casting="no"),
        lambda: np.einsum("ij,jk", BIG, BIG, out=np.ones((100, 100), int)),
        lambda: np.einsum("ij,jk", BIG, BIG, out=np.ones((100, 99))),
        lambda: np.einsum("ij,jk", BIG, BIG, out=np.broadcast_to(BIG, BIG.shape)),
        lambda: np.tensordot(BIG, BIG[:1], 1),
        lambda: np.tensordot(BIG, BIG, 3),
        lambda: np.tensordot(BIG, BIG, ([0, 0], [0, 1])),
        lambda: np.tensordot(BIG, BIG, ([0], [2])),
        lambda: np.tensordot(BIG, BIG, 1.0),
        lambda: np.tensordot(BIG, BIG, dims=1),
    ],
)
def test_the_exceptions_are_numpys(call):
    with pytest.raises((ValueError, TypeError, LookupError)) as expected:
        call()
    with tenon.patch(), pytest.raises(expected.type, match=re.escape(str(expected.value))):
        call()


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(
    "subscripts", ["ij,jk,kl->il", "ij,jk,kl->kl", "ij,ij,ij->", "ij,kl,kl->j"]
)
def test_bools_among_numbers_count_as_numpy_has_them(integers, subscripts, optimize):
    x = integers((40, 40))
    for operands in itertools.product((x, x > 0), repeat=3):
        compare(np.einsum, subscripts, *operands, optimize=optimize)
        compare(opt_einsum.contract, subscripts, *operands)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.einsum("ij,jk", x, x),
        lambda x: np.einsum("ij,jk", x, x, optimize=True),
        lambda x: np.tensordot(x, x, 1),
        lambda x: opt_einsum.contract(x, [0, 1], x, [1, 2], x, [2, 3], [3, 0]),
        lambda x: opt_einsum.contract(x, ["up", "in"], x, ["in", "down"]),
    ],
)
def test_maps_of_files_and_labels_in_lists_are_taken(tmp_path, integers, call):
    np.save(tmp_path / "x.npy", integers((100, 100)))
    x = np.load(tmp_path / "x.npy", "r")
    assert compare(call, x)
    assert "left 0 " in report_of(lambda: call(x))[1]


def test_a_diagonal_can_be_written_through():
    x = np.zeros((300, 300))
    with tenon.patch():
        np.einsum("ii->i", x)[:] = 1
    assert_array_equal(x, np.eye(300))


def test_a_large_result_can_be_resized_if_numpys_can():
    with tenon.patch():
        result = np.einsum("ij,jk", BIG, BIG)
    result.resize(10_001, refcheck=False)
    assert result[-2:].tolist() == [100, 0]


@pytest.mark.parametrize("module", [np, tenon])
def test_quantities_and_lazy_arrays_are_dispatched(module):
    metres, lazy = pint.UnitRegistry().Quantity(BIG, "m"), da.ones((100, 100), chunks=50)
    with tenon.patch():
        area = module.einsum("ij,jk", metres, metres)
        products = module.einsum("ij,jk", lazy, lazy), module.tensordot(lazy, BIG, 1)
    assert (str(area.units), area.magnitude[0, 0]) == ("meter ** 2", 100)
    for product in products:
        assert isinstance(product, da.Array)
        assert_alike(product.compute(), 100 * BIG)


def test_a_patch_reaches_names_that_were_bound_before_and_can_be_undone():
    einsum, signature, path = np.einsum, inspect.signature(np.tensordot), list(sys.meta_path)
    outer = tenon.patch()
    with tenon.patch():
        assert inspect.signature(np.tensordot) == signature
        assert pickle.loads(pickle.dumps(einsum)) is einsum
    assert plans_used(lambda: einsum("ij,jk", BIG, BIG))[1]
    outer.undo()
    outer.undo()
    assert not plans_used(lambda: einsum("ij,jk", BIG, BIG))[1]
    assert sys.meta_path == path


def test_importing_tenon_changes_nothing(run_python):
    code = """if True:
        import os, sys, numpy
        def state():
            code = numpy.einsum._implementation.__code__
            return code, list(sys.meta_path), dict(os.environ), os.listdir("/proc/self/task")
        before = state()
        import tenon
        print(state() == before)
    """
    assert run_python(code).stdout == "True\n"


def test_a_scalar_of_another_dtype_promotes_as_numpy_has_it():
    x = np.ones((100, 100), "float32")
    for scalar in (2.0, 2.0**1000):
        compare(np.einsum, "ij,jk,->ik", x, x, np.array(scalar))
