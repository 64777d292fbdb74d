"""NumPy's copies, arithmetic, sums and products under the patch are still NumPy's."""

import math
import pickle
import re
import threading
import warnings

import numpy as np
import pytest
import statements
from numpy.testing import assert_array_equal
from patching import assert_alike, patched, plans_used, report_of

import tenon
from tenon._patch import Patch
from tenon._patch.report import Report

BIG = np.arange(300 * 400.0).reshape(300, 400) % 7


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(("elements", "count"), [(30, 1200), (3000, 300), (200_000, 20)])
@pytest.mark.parametrize(
    ("draw", "fractions", "is_exact"),
    [
        (statements.copying, True, True),
        (statements.assigning, True, True),
        (statements.joining, True, True),
        (statements.arithmetic, True, True),
        (statements.arithmetic, False, False),
        (statements.summing, False, False),
        (statements.multiplying, False, False),
    ],
)
def test_random_statements_on_random_views(draw, fractions, is_exact, elements, count):
    """Sums are of small integers, so they may differ only in the sign of a zero."""
    taken = 0
    for seed in range(count):
        makers = [statements.Maker(seed, elements, fractions, is_exact) for _ in range(2)]
        plain, other = (draw(maker) for maker in makers)
        form, expected = statements.outcome(plain, makers[0])
        with tenon.patch():
            (own, actual), is_taken = plans_used(lambda: statements.outcome(other, makers[1]))  # noqa: B023
        taken += is_taken
        assert own == form, seed
        for x, y in zip(actual, expected, strict=True):
            assert_array_equal(x, y, f"seed {seed}")
            assert not is_exact or x.tobytes() == y.tobytes(), seed
    assert taken > count / 5


@pytest.mark.parametrize(
    ("call", "is_taken"),
    [
        (lambda x: x.T.reshape(-1), True),
        (lambda x: np.stack([x, x[::-1]], -1), True),
        (lambda x: x[:, :1] - x[0], True),
        (lambda x: (x + 0j) / 4, True),
        (lambda x: x.reshape(-1, 3).mean(1), True),
        (lambda x: x.reshape(-1, 2, 2) @ x.reshape(-1, 2, 2), True),
        (lambda x: np.dot(x.reshape(30, 10, 400), x[:9].T), True),
        (lambda x: x.reshape(-1), False),
        (lambda x: x[:9, :9].T.copy() + x[0, :9], False),
        (lambda x: x @ x.T, False),
        (lambda x: x[:, :300] @ x, False),
        (lambda x: np.add(x, x, where=x > 3, out=np.zeros(x.shape)), False),
        (lambda x: x.view(np.recarray).T.copy(), False),
        (lambda x: x.view(np.recarray) * 2, False),
        (lambda x: np.maximum.reduce(x, 1), False),
        (lambda x: x.sum(1, initial=3), False),
        (lambda x: np.broadcast_to(x[0, 1], (10**8,)).sum(), False),
        (lambda x: np.dot(*[x.ravel().view(int)] * 2, out=np.zeros((), int)), False),
    ],
)
def test_what_is_taken_by_default(call, is_taken):
    result, found = patched(lambda: call(BIG))
    assert_alike(result, call(BIG))
    assert found == is_taken


@pytest.mark.parametrize("isa", ["generic", "auto"])
def test_sums_are_as_accurate_as_pairwise_ones(run_python, isa):
    code = """if True:
        import math, numpy as np, tenon
        rng = np.random.default_rng(0)
        for dtype in "fd":
            errors = []
            for n in (8, 13, 31, 32, 100, 192, 1000, 5003, 70_000, 1_000_003):
                for step in (1, 2):
                    shape = max(2, 200_000 // n), n * step
                    constant = np.broadcast_to(rng.random((shape[0], 1)), shape)
                    for x in (rng.random(shape), constant):
                        x = x.astype(dtype, "C")[:, ::step]
                        exact, theirs = x.sum(1, np.longdouble), x.sum(1)
                        with tenon.patch():
                            ours = x.sum(1)
                        errors.append([np.abs(y / exact - 1).mean() for y in (ours, theirs)])
            ours, theirs = np.array(errors).T / np.finfo(dtype).eps
            assert ours.mean() <= theirs.mean(), (ours.mean(), theirs.mean())
            assert (ours <= theirs + 0.5).all(), (ours - theirs).round(1)
    """
    done = run_python(code, TENON_ISA=isa)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("columns", [3, 400])
def test_a_sum_of_negative_zeros_is_positive(columns):
    x = np.full((600_000 // columns, columns), -0.0)
    result, is_taken = patched(lambda: x.sum(1))
    assert (is_taken, result.tobytes()) == (True, x.sum(1).tobytes())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: x.T / (x.T - 1e200), "divide by zero encountered in divide"),
        (lambda x: np.multiply(x, x, out=x), "overflow encountered in multiply"),
        (lambda x: x.T.astype("f", "C"), "overflow encountered in cast"),
        (lambda x: (x * 1e108).reshape(-1, 3).sum(1), "overflow encountered in reduce"),
        (lambda x: x.reshape(-1, 2, 2) @ x.reshape(-1, 2, 2), "overflow encountered in matmul"),
    ],
)
def test_errstate_sees_the_exceptions_of_every_worker(call, words):
    def make():
        x = np.ones((1200, 1200))
        x[-1, -2:] = 1e200
        return x

    with tenon.patch():
        with np.errstate(all="raise"), pytest.raises(FloatingPointError, match=words):
            call(make())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call(make())
    assert [str(x.message) for x in caught] == [words]
    with np.errstate(all="ignore"):
        x = make()
        assert patched(lambda: call(x))[1]


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("dtype", "fd")
def test_vectors_that_overlap_in_place_raise_nothing_of_their_own(dtype):
    """Doing an element twice would overflow."""
    huge = np.finfo(dtype).max
    for columns in range(1, 40):
        x = np.ones((50, columns + 1), dtype)[:, 1:]
        y = np.full((columns, 50), 0.6 * huge, dtype).T
        with tenon.patch(), np.errstate(all="raise"):
            x *= y
            x[...] = 0
            x += y
        assert_array_equal(x, y)


def test_temporaries_are_still_reused():
    def address_is_kept():
        addresses = []

        def make():
            x = np.ones(1 << 18)
            addresses.append(x.ctypes.data)
            return x

        return (make() + 1.0).ctypes.data == addresses[0]

    expected = address_is_kept()
    assert patched(address_is_kept) == (expected, True)


def test_a_warmed_up_loop_is_reached_and_released():
    """The interpreter specialises calls that it has often made."""
    x = BIG.T

    def count_calls():
        before = tenon.default_session().stats()
        for _ in range(100):
            np.ascontiguousarray(x), x.copy(), x.reshape(-1)
        after = tenon.default_session().stats()
        return sum(after[name] - before[name] for name in ("plan_hits", "plan_misses"))

    assert count_calls() == 0
    with tenon.patch():
        bound = x.copy
        assert count_calls() >= 300
    assert count_calls() == 0
    assert not plans_used(bound)[1]


def test_the_functions_keep_their_identity():
    functions = np.array, np.asarray, np.add, np.dot, np.ndarray.reshape, np.concatenate
    table = {function: (repr(function), function.__doc__) for function in functions}
    with tenon.patch():
        for function in functions:
            assert table[function] == (repr(function), function.__doc__)
            assert pickle.loads(pickle.dumps(function)) is function


def test_no_hook_is_left_out():
    assert "Not patched: numpy" not in report_of(lambda: None)[1]


def test_a_hook_that_does_not_fit_is_left_out(run_python):
    code = """if True:
        import numpy as np
        np.asfortranarray = lambda x: np.array(x, order="F")
        np.subtract = np.fmax
        from tenon._patch import Patch, report
        with Patch(told := report.Report()):
            print(np.fmax(np.ones((999, 999)).T, 3)[0, 0], told)
    """
    done = run_python(code)
    assert done.stdout.startswith("3.0 Tenon ran 0 calls"), done.stderr
    assert sorted(re.findall(r"Not patched: numpy.(\w+): the hook does not fit", done.stdout)) == [
        "asfortranarray",
        "subtract",
    ]


@pytest.mark.parametrize(
    "call",
    [
        BIG.T.copy,
        lambda: np.tensordot(BIG, BIG.T, 1),
        lambda: np.einsum("ij,kj,kl", BIG, BIG, BIG, optimize=True),
    ],
)
def test_a_thread_with_a_small_stack_runs_without_tenon(call):
    results, old = [], threading.stack_size(128 << 10)
    try:
        with tenon.patch():
            thread = threading.Thread(target=lambda: results.append(plans_used(call)))
            thread.start()
            thread.join()
    finally:
        threading.stack_size(old)
    assert_array_equal(results[0][0], call())
    assert not results[0][1]


def test_a_destructor_can_compute_as_the_interpreter_ends(run_python):
    code = """if True:
        import numpy as np, tenon
        class Saver:
            def __del__(self, x=np.ones((8, 400, 400)), einsum=tenon.einsum):
                print((x.T.copy().T @ x).sum(), einsum("aij,bjk->", x, x))
                print(einsum("aij,bjk->abik", x, x).size)
        tenon.patch()
        saver = Saver()
    """
    done = run_python(code, TENON_ISA="generic")
    assert (done.stdout.split(), done.stderr) == (["512000000.0", "4096000000.0", "10240000"], "")


def test_a_check_gives_numpys_results_and_finds_the_differences(rng):
    def program(x, y):
        y += x.T
        y[1:] = y[:-1]
        np.einsum("ij,jk", x, x, out=y, optimize=True)
        return x.astype("f").reshape(-1, 100).sum(1), np.tensordot(x, x, 1), y

    x, y = rng.normal(size=(2, 800, 800))
    expected, report = program(x, y.copy()), Report(checks=True)
    with Patch(report):
        actual = program(x, y)
    for one, other in zip(actual, expected, strict=True):
        assert one.tobytes() == other.tobytes()
    rows = dict(re.findall(r"^test_takeover.py:\d+ +numpy.(\w+) +1 +(\S+)$", str(report), re.M))
    assert 1e-9 < float(rows.pop("sum")) < 1e-6
    assert set(rows) <= {"einsum", "tensordot", "dot", "matmul"}
    assert all(float(x) < 1e-14 for x in rows.values())


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], 0),
        ([1.0, 5.0, np.inf], [1.0, 4.0, np.inf], 0.25),
        ([1.0, np.nan], [1.0, 2.0], math.inf),
        ([1.0], [1], math.inf),
        ([True, False], [True, True], 1),
    ],
)
def test_the_measure_of_a_difference(ours, theirs, expected):
    from tenon._patch.difference import difference

    assert difference(np.array(ours), np.array(theirs)) == expected


def test_a_notebook_can_load_and_unload_it():
    tenon.load_ipython_extension(None)
    try:
        assert plans_used(BIG.T.copy)[1]
    finally:
        tenon.unload_ipython_extension(None)
    assert not plans_used(BIG.T.copy)[1]
