"""Plans as data: files, pickles, `optimize`, and parts."""

import functools
import io
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from equations import draw, joined, sliced
from numpy.testing import assert_allclose, assert_array_equal

import tenon

SUBSCRIPTS, SHAPES = "aij,ik,jl,klb->ab", [(60, 40, 40), (40, 80), (40, 80), (80, 80, 60)]


@pytest.fixture
def arrays(rng):
    return [rng.normal(size=x) for x in SHAPES]


@pytest.fixture
def plan(arrays):
    plan = tenon.Session(memory_limit="1M").plan(SUBSCRIPTS, *arrays)
    assert plan.slices
    return plan


@pytest.fixture
def text(plan):
    file = io.StringIO()
    plan.save(file)
    return file.getvalue()


def assert_same(again, plan, arrays):
    assert (again.path, again.slices, again.parts) == (plan.path, plan.slices, plan.parts)
    assert_array_equal(again(*arrays), plan(*arrays), strict=True)


def test_a_file_and_a_pickle_give_the_same_bits(plan, arrays, tmp_path):
    plan.save(tmp_path / "plan.json")
    assert os.listdir(tmp_path) == ["plan.json"]
    assert_same(tenon.load_plan(str(tmp_path / "plan.json")), plan, arrays)
    assert_same(pickle.loads(pickle.dumps(plan)), plan, arrays)
    assert tenon.Session().load_plan(tmp_path / "plan.json").slices == plan.slices


def test_a_plan_serves_as_optimize(plan, arrays):
    again = tenon.plan(SUBSCRIPTS, *arrays, optimize=plan)
    assert (again.path, again.slices) == (plan.path, plan.slices)
    assert_array_equal(tenon.einsum(SUBSCRIPTS, *arrays, optimize=plan), again(*arrays))
    with pytest.raises(ValueError, match="the plan in optimize is for the shapes"):
        tenon.einsum("i,i", [1.0], [1.0], optimize=plan)


@pytest.mark.parametrize(
    "options",
    [{"semiring": "log"}, {"strip_exponent": True}, {"constants": [1, 2]}, {"dtype": complex}],
)
def test_a_file_keeps_the_options(arrays, options):
    plan, file = tenon.plan(SUBSCRIPTS, *arrays, **options), io.BytesIO()
    plan.save(file)
    again = tenon.load_plan(io.BytesIO(file.getvalue()), *(arrays[i] for i in plan.constants))
    variables = [x for i, x in enumerate(arrays) if i not in plan.constants]
    for other in (again, pickle.loads(pickle.dumps(plan))):
        np.testing.assert_equal(other(*variables), plan(*variables))
        assert (other.path, other.dtype, other.semiring) == (plan.path, plan.dtype, plan.semiring)


def test_a_failed_save_leaves_the_old_file(plan, tmp_path, monkeypatch):
    path = tmp_path / "plan.json"
    path.write_text("old")

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*plan\.json"):
        plan.save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["plan.json"], "old")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_pass_through_an_editor(plan, text, encoding):
    edited = json.dumps(json.loads(text), indent=1, sort_keys=True).replace("\n", "\r\n")
    assert tenon.load_plan(io.BytesIO(edited.encode(encoding))).path == plan.path


def test_damage_is_never_misread(plan, text):
    whole = text.encode()
    cuts = [whole[:end] for end in range(len(whole) - 1)]
    flips = [whole[:i] + bytes([x ^ 1]) + whole[i + 1 :] for i, x in enumerate(whole)]
    for damaged in (*cuts, *flips, b"[" * 100000):
        with pytest.raises(ValueError, match="load_plan: the file is no intact plan"):
            tenon.load_plan(io.BytesIO(damaged))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "its version is 2"),
        ({"dtype": "object"}, "dtype must be"),
        ({"path": [[0, 1]]}, "1 steps for 4 operands"),
        ({"path": [[0, 9], [0, 1], [0, 1]]}, "invalid"),
        ({"slices": [[9, 0, 1]]}, "names input 9"),
        ({"slices": [[1 << 40, 0, 1]]}, "invalid"),
        ({"shapes": [[1.5]] * 4}, "shapes must be"),
        ({"subscripts": "ab"}, "invalid"),
        ({"constants": [0]}, "takes 1 constants"),
        ({"settings": {"memory_limit": "lots"}}, "lots"),
        ({"colour": 1}, "'colour' is unknown"),
    ],
)
def test_an_edited_file_is_checked(text, changes, message):
    fields = json.loads(text) | changes
    del fields["crc32"]
    with pytest.raises(ValueError, match=message):
        tenon.load_plan(io.StringIO(json.dumps(fields)))


@pytest.mark.parametrize("semiring", [None, "max-plus", "log"])
def test_ranges_of_parts_add_up(rng, semiring):
    add = {None: np.add, "max-plus": np.maximum, "log": np.logaddexp}[semiring]
    most = 0
    for _ in range(200):
        terms, output, shapes = draw(rng, int(rng.integers(3, 7)), most_extent=6)
        arrays = [rng.integers(-3, 4, x).astype(float) for x in shapes]
        options = {"optimize": sliced(rng, terms, shapes), "min_parts": int(rng.integers(1, 9))}
        plan = tenon.plan(joined(terms, output), *arrays, semiring=semiring, **options)
        ends = sorted({0, plan.parts, *rng.integers(plan.parts, size=3).tolist()})
        ranges = list(map(range, ends, ends[1:]))
        total = functools.reduce(add, (plan(*arrays, parts=x) for x in ranges))
        expected = tenon.einsum(plan.subscripts, *arrays, semiring=semiring)
        assert_allclose(total, expected, 1e-13, 1e-13)
        if not semiring:
            out = np.zeros(plan.shape)
            for some in ranges:
                plan(*arrays, parts=some, out=out, beta=1)
            assert_array_equal(out, expected)
        most = max(most, plan.parts)
    assert most > 20


def test_parts_are_checked(arrays):
    plan = tenon.plan(SUBSCRIPTS, *arrays, min_parts=6)
    assert plan.parts >= 6
    for parts in (range(plan.parts + 1), range(2, 2), range(0, 4, 2), range(-1, 1)):
        with pytest.raises(ValueError, match="a piece of range"):
            plan(*arrays, parts=parts)


def test_parts_that_do_not_fit_elsewhere_are_refused(arrays):
    plan = tenon.plan(SUBSCRIPTS, *arrays, min_parts=2)
    elsewhere = pickle.loads(pickle.dumps(plan._with(_settings=(("memory_limit", "500K"),))))
    assert_allclose(elsewhere(*arrays), plan(*arrays), 1e-8)
    with pytest.raises(MemoryError, match="parts do not fit"):
        elsewhere(*arrays, parts=range(1))


def test_a_leading_axis_that_is_broadcast_gains_no_slices(tmp_path):
    plan = tenon.plan("bc,bc,cb->", (1, 1), (500, 4), (4, 500), shapes=True)
    plan.save(tmp_path / "plan.json")
    assert tenon.load_plan(tmp_path / "plan.json").slices == plan.slices == {}


def test_a_plan_for_broadcast_operands_gains_no_slices(rng, tmp_path):
    arrays = [np.broadcast_to(rng.random(600), (600, 600)) for _ in range(3)]
    session = tenon.Session(memory_limit="2M")
    plan = session.plan("ab,ab,bc->c", *arrays, semiring="log")
    dense = session.plan(plan.subscripts, *plan.shapes, shapes=True, semiring="log", optimize=plan)
    assert dense.slices != plan.slices
    plan.save(tmp_path / "plan.json")
    assert_same(tenon.load_plan(tmp_path / "plan.json"), plan, arrays)


def test_other_strides_need_room_for_one_plan_alone(rng):
    """The limit is about the least that holds a plan's tables, for either layout."""
    rows = [rng.random((30, 20, 10)), rng.random((10, 20, 30))]
    columns = list(map(np.asfortranarray, rows))

    def fits(limit):
        try:
            for arrays in (rows, columns):
                tenon.Session(memory_limit=limit).plan("abc,cba->bac", *arrays)(*arrays)
        except MemoryError:
            return False
        return True

    limit = next(filter(fits, range(1024, 1 << 20, 512))) + 512
    plan = tenon.Session(memory_limit=limit).plan("abc,cba->bac", *rows)
    assert_array_equal(plan(*columns), np.einsum("abc,cba->bac", *rows))


def test_a_file_of_the_first_version_loads():
    plan = tenon.load_plan(Path(__file__).parent / "stored/plan-1.json")
    assert (plan.subscripts, plan.semiring) == ("ij,jk,kl,li->", "max-plus")
    assert plan.slices
    assert (
        plan(*(np.arange(float(m * n)).reshape(m, n) for m, n in plan.shapes)) == 29 + 19 + 11 + 17
    )
