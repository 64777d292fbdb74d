"""A program that fitted in memory without Tenon fits with it. Each runs in a fresh process."""

import numpy as np
import pytest

import tenon

PRELUDE = """if True:
    import resource, numpy as np, tenon
    def resident():
        return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() / 1e6
    def peak():
        return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1e3
    tenon.patch()
"""


@pytest.fixture
def run(run_python):
    def printed(code):
        done = run_python(PRELUDE + code, TENON_NUM_THREADS="2")
        assert done.returncode == 0, done.stderr
        return [float(x) for x in done.stdout.split()]

    return printed


@pytest.mark.parametrize(("axes", "terms"), [((0, 1, 2, 3), 2994**2), ((2, 3, 0, 1), 49)])
def test_a_patched_filter_over_windows_keeps_its_intermediates_small(run, axes, terms):
    code = f"""
    windows = np.lib.stride_tricks.sliding_window_view(np.ones((3000, 3000), "f"), (7, 7))
    x = windows.transpose({axes})
    weights, before = np.ones(x.shape[:2], "f"), peak()
    result = np.einsum("ijkl,ij,ijkl->kl", x, weights, x)
    print(result.min(), peak() - before)
    """
    value, megabytes = run(code)
    assert value == terms
    assert megabytes < 100


def test_a_slice_that_is_free_is_taken():
    shapes = (25_000, 48), (64, 48, 48), (25_000, 48)
    assert tenon.plan("ni,kij,nj->nk", *shapes, shapes=True).peak_bytes < 60e6


def test_dropped_results_leave_the_address_space_to_numpy(run):
    code = """
    a, b = np.ones((1200, 4)), np.ones((4, 1200))
    mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 3 * 10**9,) * 2)
    results = [np.tensordot(a, b, 1) for _ in range(17)]
    del results
    print(tenon.default_session().stats()["pool_misses"], np.empty(2_880_000_000, "b").size)
    """
    assert run(code)[0] >= 17


def test_a_cycle_of_many_shapes_gets_warm_in_little_memory(run):
    code = """
    x, session, before = np.ones((400, 400)), tenon.default_session(), resident()
    for _ in range(2):
        misses = session.stats()["plan_misses"]
        for i in range(5000):
            np.einsum("ij,jk", x[: 30 + i % 100, :30], x[:30, : 30 + i // 100])
    print(session.stats()["plan_misses"] - misses, resident() - before)
    """
    misses, megabytes = run(code)
    assert misses == 0
    assert megabytes < 50


def test_too_many_members_are_refused_before_they_are_read():
    class Unread(list):
        def __len__(self):
            return 2**24 + 1

    with pytest.raises(ValueError, match="16777217 members; allowed: 0 to 16777216"):
        tenon.grouped_einsum("i->", Unread(), out=Unread())
    with pytest.raises(ValueError, match="16777217 members"):
        tenon.grouped_einsum("i->", [np.ones(1)] * (2**24 + 1))


def test_idle_blocks_of_other_sizes_do_not_pile_up():
    session = tenon.Session(pool_limit="none")
    for size in (*range(1 << 20, 8 << 20, 1 << 19), *range(7 << 20, 0, -700_001)):
        assert session.einsum("i,->i", np.ones(size), 2.0).sum() == 2 * size
    stats = session.stats()
    assert stats["bytes_idle"] <= stats["bytes_peak"] * 17 // 16 + (16 << 20)
