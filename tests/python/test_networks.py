"""Many operands: paths, plans, memory and Ctrl-C."""

import itertools
import signal
import statistics
import tracemalloc

import numpy as np
import opt_einsum
import pytest
from equations import rand_equation
from numpy.testing import assert_allclose, assert_array_equal

import tenon


def chain(count):
    symbols = list(map(opt_einsum.get_symbol, range(count + 1)))
    terms = (x + y for x, y in itertools.pairwise(symbols))
    return f"{','.join(terms)}->{symbols[0]}{symbols[-1]}"


def cost(equation, shapes, path):
    return float(
        opt_einsum.contract_path(equation, *shapes, shapes=True, optimize=path)[1].opt_cost
    )


def test_the_order_of_pairs_is_as_good_as_opt_einsums():
    ratios = []
    for seed, count in enumerate([3, 4, 6, 8, 10, 12, 14, 16, 20, 25, 30, 40] * 3):
        equation, shapes = rand_equation(count, 3, seed % 3, d_max=5, seed=seed)[:2]
        plan = tenon.plan(equation, *(np.broadcast_to(0.0, shape) for shape in shapes))
        ratios.append(cost(equation, shapes, plan.path) / cost(equation, shapes, "auto"))
    assert statistics.geometric_mean(ratios) < 1.1


def test_a_few_operands_get_the_best_order():
    shapes = [(30, 35), (35, 15), (15, 5), (5, 10), (10, 20), (20, 25)]
    assert tenon.plan(chain(6), *map(np.ones, shapes)).flops == 2 * 15125


def test_32768_operands_are_taken_and_one_more_is_not():
    shift = np.roll(np.eye(3), 1, 0)
    assert_array_equal(tenon.einsum(chain(4096), *[shift] * 4096), shift)
    assert_array_equal(tenon.einsum(chain(32768), *[shift] * 32768), shift.T)
    with pytest.raises(ValueError, match="at most 32768 operands"):
        tenon.einsum(chain(32769), *[shift] * 32769)


def test_thousands_of_operands_may_share_a_label():
    assert tenon.einsum(",".join("i" * 3001) + "->", *[np.array([1.0, -1, -1])] * 3001) == -1


def test_large_intermediates_give_the_right_values(rng, dtype):
    for seed in range(6):
        equation, shapes = rand_equation(14, 4, 2, d_max=5, seed=seed, global_dim=seed % 2)[:2]
        operands = [rng.uniform(0.1, 0.5, shape).astype(dtype) for shape in shapes]
        expected = opt_einsum.contract(equation, *(x.astype("complex128") for x in operands))
        assert_allclose(tenon.einsum(equation, *operands), expected, 300 * np.finfo(dtype).eps)


def test_a_plan_follows_the_callers_path_and_runs_on_new_data(integers):
    shapes, path = [(2, 30), (30, 40), (40, 50)], [(1, 2), (0, 1)]
    plan = tenon.plan(chain(3), *map(np.ones, shapes), optimize=path)
    assert (plan.path, plan.shape, plan.flops) == (path, (2, 50), 2 * 30 * 50 * (40 + 2))
    a, b, c = map(integers, shapes)
    assert_array_equal(plan(a, b, c), a @ b @ c)
    with pytest.raises(ValueError, match="the plan is for the shapes"):
        plan(a, b, c[:, 1:])
    assert "(0, 1), (0, 1)" in tenon.explain(chain(3), a, b, c)


@pytest.mark.parametrize(
    ("optimize", "error", "message"),
    [
        ([(0, 3), (0, 1)], ValueError, "step 0 of the path names position 3"),
        ([(0, 1), (0, 1), (0, 1)], ValueError, "3 steps"),
        ([(0, 1, 1)], ValueError, "step 0 of the path"),
        ([(0, 2**40), (0, 1)], ValueError, "out of range"),
        ([(0, 1)], RuntimeError, "leaves 2 tensors"),
        ("fastest", ValueError, "greedy"),
        (3.5, TypeError, "optimize"),
    ],
)
def test_a_bad_path_is_refused(optimize, error, message):
    with pytest.raises(error, match=message):
        tenon.einsum(chain(3), *np.ones((3, 2, 2)), optimize=optimize)


def test_intermediates_are_released_and_a_second_run_allocates_nothing():
    session, matrices = tenon.Session(threads=1), [np.eye(512)] * 12
    path = [(0, 1), *((0, last) for last in range(10, 0, -1))]
    plan, out = session.plan(chain(12), *matrices, optimize=path), np.empty((512, 512))
    plan(*matrices, out=out)
    first = session.stats()
    plan(*matrices, out=out)
    assert 2 * out.nbytes <= first["bytes_peak"] <= plan.peak_bytes < 3 * out.nbytes
    assert first["bytes_in_use"] == 0
    assert session.stats()["pool_misses"] == first["pool_misses"]


def test_a_network_that_cannot_fit_is_refused_with_its_size():
    x = np.broadcast_to(1.0, 2**20)
    with pytest.raises(MemoryError, match=r"needs 9\.223e\+18 bytes"):
        tenon.einsum("i,j,k,i,j,k->", *[x] * 6, optimize=[(0, 1), (0, 4), (0, 3), (0, 1, 2)])


def test_a_signal_stops_a_long_network_before_its_output_is_written():
    matrices, out = [np.eye(600)] * 2000, np.zeros((600, 600))
    plan = tenon.plan(chain(2000), *matrices)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            plan(*matrices, out=out)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert not out.any()


def test_real_times_complex_makes_no_complex_copy():
    session = tenon.Session(threads=1)
    a, z = np.ones((2000, 1000)), np.full(1000, 1j)
    tracemalloc.start()
    result = session.einsum("ij,j,j->i", a, z, z)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(result, -1000)
    assert allocated + session.stats()["bytes_peak"] < a.nbytes / 8
