"""A Plan's own C plan, outputs of other libraries, and Ctrl-C inside one product."""

import copy
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from versions import needs_dlpack_1

import tenon


class OnlyDLPack:
    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)


class Copies(OnlyDLPack):
    def __dlpack__(self, copy=None, **options):
        if copy is False:
            raise BufferError("only a copy can be exported")
        return self.data.copy().__dlpack__(**options)


class CopiesAnyway(OnlyDLPack):
    def __dlpack__(self, copy=None, **options):
        return self.data.__dlpack__(copy=True, **options)


class Legacy(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.data.copy().__dlpack__()


@needs_dlpack_1
def test_a_plan_takes_what_einsum_does(integers):
    a, out = integers((3, 4)), np.zeros(3)
    plan = tenon.plan("ij,j", OnlyDLPack(a), Legacy(a[0]))
    assert_array_equal(plan(OnlyDLPack(a), Legacy(a[0])), a @ a[0])
    plan(a.tolist(), a[1].astype("int8"), out=OnlyDLPack(out))
    assert_array_equal(out, a @ a[1])


@pytest.mark.parametrize("exporter", [Copies, CopiesAnyway, Legacy])
@needs_dlpack_1
def test_an_out_that_may_export_a_copy_is_refused(exporter):
    x, out = np.ones(3), exporter(np.zeros(3))
    for call in (
        lambda: tenon.einsum("i->i", x, out=out),
        lambda: tenon.plan("i->i", x)(x, out=out),
        lambda: tenon.axpby(1, x, 1, out),
    ):
        with pytest.raises(ValueError, match="not a copy"):
            call()
    assert tenon.einsum("i->", exporter(x)) == 3


def test_a_plan_needs_no_cache(integers):
    session, a = tenon.Session(), integers((5, 5))
    plan = session.plan("ab,bc,cd", a, a, a)
    session.trim()
    before = session.stats()
    assert_array_equal(plan(a, a, a), a @ a @ a)
    assert session.stats() == before


def test_a_plan_serves_other_strides_and_dtypes_from_many_threads(strided, integers):
    plan = tenon.plan("ij,jk->ki", *np.ones((2, 150, 150)))

    def check(operands):
        a, b, out = operands
        assert_array_equal(plan(a, b, out=out), (a @ b).T)

    shape = (150, 150)
    calls = [
        (strided(shape, "df"[i % 2]), integers(shape), strided(shape, "d") if i % 3 else None)
        for i in range(40)
    ]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(check, calls))
    with pytest.raises(ValueError, match="out"):
        plan(*calls[0][:2], out=np.zeros((150, 149)))
    with pytest.raises(ValueError, match="the plan is for the shapes"):
        plan(calls[0][0])


def test_a_plan_can_be_copied_and_pickled(integers):
    a = integers((4, 4))
    plan = tenon.plan("ab,bc,cd", a, a, a)
    for twin in (copy.copy(plan), copy.deepcopy(plan), pickle.loads(pickle.dumps(plan))):
        assert twin == plan
        assert_array_equal(twin(a, a, a), a @ a @ a)


def test_a_signal_stops_one_product_that_would_take_hours():
    x = sliding_window_view(np.ones(10_004_000), 10_000_000)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            tenon.einsum("ik,jk->ij", x, x)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_tensordot_takes_its_arguments_by_name():
    a = np.ones((2, 3))
    assert tenon.tensordot(b=a, a=a).shape == ()
    assert tenon.Session().tensordot(a, a, axes=np.array([[0], [0]])).shape == (3, 3)
    for arguments, keywords, text in [((a,), {}, "'b'"), ((a, a), {"a": a}, "multiple values")]:
        with pytest.raises(TypeError, match=text):
            tenon.tensordot(*arguments, **keywords)


@pytest.mark.parametrize("equation", ["ij,jk->ik", "ij,ij->ij"])
def test_the_cache_holds_10000_small_plans(equation):
    session, x = tenon.Session(), np.ones((4, 4))
    for _ in range(2):
        for i in range(10_000):
            session.einsum(equation.replace("j", chr(0x4E00 + i)), x, x)
    assert session.stats()["plan_misses"] == 10_000
