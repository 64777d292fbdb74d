"""tenon.dask, on threads and on a cluster of two processes."""

import itertools
import math
import os
import signal

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from equations import ising, joined
from numpy.testing import assert_allclose, assert_array_equal

import tenon.dask


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(7, 9), (9, 5)]),
        ("...ij,j...->...i", [(4, 1, 5, 6), (6, 3)]),
        ("ab,bc,cd,da", [(5, 6), (6, 7), (7, 4), (4, 5)]),
        ("iij->ji", [(7, 7, 4)]),
        ("αβ,β->βα", [(4, 5), (1,)]),
        ("i,->i", [(7,), ()]),
    ],
)
def test_chunked_arrays_give_the_result_of_whole_ones(integers, dtype, subscripts, shapes):
    arrays = [integers(shape, dtype) for shape in shapes]
    chunked = [da.from_array(x, chunks=2 + i) for i, x in enumerate(arrays)]
    lazy = tenon.dask.einsum(subscripts, *chunked, split_every=2)
    expected = tenon.einsum(subscripts, *arrays)
    assert (lazy.shape, lazy.dtype) == (expected.shape, dtype)
    assert_array_equal(lazy.compute(scheduler="threads"), expected, strict=True)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "chunks"),
    [
        ("nab,ncd->abcd", [(4, 31, 21)] * 2, (2, -1, -1)),
        ("i,j->ij", [(1001,), (700,)], 600),
        ("ik,jk->ij", [(900, 4)] * 2, (-1, 2)),
        ("iij,k->kji", [(41, 41, 30), (301,)], -1),
        ("bi,bj->bij", [(1, 90), (50, 90)], -1),
    ],
)
def test_an_outer_product_is_cut_into_small_blocks(integers, subscripts, shapes, chunks):
    arrays = [integers(shape) for shape in shapes]
    lazy = tenon.dask.einsum(subscripts, *(da.from_array(x, chunks) for x in arrays))
    assert 1 << 18 < math.prod(lazy.chunksize) * lazy.itemsize <= 1 << 20
    assert lazy.blocks[(0,) * lazy.ndim].compute().shape == tuple(x[0] for x in lazy.chunks)
    assert_array_equal(lazy.compute(), np.einsum(subscripts, *arrays), strict=True)


def test_blocks_as_large_as_the_operands_are_not_cut():
    x = da.ones((4000, 4000), chunks=2000)
    assert tenon.dask.einsum("ij,kj->ik", x, x).chunks == x.chunks


def test_a_sum_of_outer_products_takes_no_more_memory_than_in_dask(run_python):
    def peak(library):
        code = f"""if True:
            import dask.array as da, numpy as np, tenon.dask
            x = da.from_array(np.ones((256, 50, 40)), chunks=(8, 50, 40))
            assert ({library}.einsum("nab,ncd->abcd", x, x).compute(num_workers=2) == 256).all()
            print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        """
        return int(run_python(code).stdout)

    assert peak("tenon.dask") <= peak("da")


def test_chunks_of_unknown_length(integers):
    a = integers((9, 5))
    x = da.from_array(a, chunks=3)
    kept, rows = x[x[:, 0] > 0], a[a[:, 0] > 0]
    assert_array_equal(tenon.dask.einsum("ni,nj->ij", kept, kept).compute(), rows.T @ rows)
    assert_array_equal(tenon.dask.einsum("ni,ji->nj", kept, x).compute(), rows @ a.T)


def test_a_network_may_sum_more_labels_than_an_array_has_axes():
    step = np.array([[0.0, 1], [1, 0]])
    chain = [x for i in range(323) for x in (da.from_array(step), [i, i + 1])]
    chain[0] = chain[0].rechunk(1)
    assert_array_equal(tenon.dask.einsum(*chain, [0, 323]).compute(), step)


def test_order_and_casting_are_as_in_dasks_einsum():
    x = da.ones((4, 4), chunks=2)
    keywords = {"dtype": "float32", "order": "F", "casting": "same_kind"}
    expected = da.einsum("ij,jk", x, x, **keywords).compute()
    actual = tenon.dask.einsum("ij,jk", x, x, **keywords).compute()
    assert_array_equal(actual, expected, strict=True)
    with pytest.raises(TypeError, match="cast"):
        tenon.dask.einsum("ij,jk", x, x, dtype="float32", casting="safe").compute()


def test_bad_arguments_are_refused_before_anything_runs():
    with pytest.raises(ValueError, match="position 4"):
        tenon.dask.einsum("ij->k", da.ones((2, 3)))
    with pytest.raises(ValueError, match=r"Chunks do not add up|Shapes do not align"):
        tenon.dask.einsum("ij,jk", da.ones((2, 3)), da.ones((4, 5)))


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_workers_share_out_the_cores(client):
    def budget_on_12_cores():
        import tenon.dask

        tenon.dask.CPU_COUNT, tenon.dask._RECOUNT_SECONDS = 12, 0
        return tenon.dask._session(None).threads

    for worker in client.nthreads():
        assert client.submit(budget_on_12_cores, workers=[worker], pure=False).result() == 6


@pytest.mark.parametrize("lose_a_worker", [False, True])
def test_a_cluster_gives_the_right_result(client, integers, tmp_path, lose_a_worker):
    a, b = integers((120, 160)), integers((160, 80))
    marker = tmp_path / "lost"

    def pass_on(block, block_id=None):
        if lose_a_worker and block_id == (1, 2) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    x, y = da.from_array(a, chunks=40), da.from_array(b, chunks=40)
    # The worker dies between the two products, with blocks of the first in its memory.
    first = tenon.dask.einsum("ij,kj->ik", x, x[:, :]).map_blocks(pass_on, dtype=float)
    second = tenon.dask.einsum("ik,kj,jl->il", first, x, y)
    assert_array_equal(client.compute(second).result(timeout=120), a @ a.T @ a @ b)
    assert marker.exists() == lose_a_worker


def circuit(rng, qubits, gates):
    """One amplitude."""
    labels = map(chr, itertools.count(0x10000))
    wires = [next(labels) for _ in range(qubits)]
    terms = list(wires)
    for i in rng.integers(qubits - 1, size=gates):
        old, wires[i : i + 2] = wires[i : i + 2], (next(labels), next(labels))
        terms.append("".join(old + wires[i : i + 2]))
    terms += wires
    return joined(terms, ""), [rng.normal(size=(2,) * len(x)) / 2 for x in terms]


@pytest.mark.parametrize("chunks", [-1, 1])
def test_einsum_takes_a_circuit_with_324_labels(rng, chunks):
    subscripts, arrays = circuit(rng, 12, 156)
    assert len(set(subscripts) - set(",->")) == 324
    lazy = tenon.dask.einsum(subscripts, *(da.from_array(x, chunks) for x in arrays))
    assert_allclose(lazy.compute(scheduler="threads"), tenon.einsum(subscripts, *arrays), 1e-9)


@pytest.mark.parametrize("tasks", [1, 3, 8])
@pytest.mark.parametrize(
    "options", [{}, {"semiring": "log"}, {"semiring": "min-plus"}, {"constants": [0, 2]}]
)
def test_contract_slices_a_plan_for_its_tasks(rng, tasks, options):
    arrays = [rng.normal(size=(9, 9, 9)) for _ in range(4)]
    plan = tenon.plan("abe,bcf,cde,dag->gf", *arrays, **options)
    variables = [x for i, x in enumerate(arrays) if i not in plan.constants]
    lazy = tenon.dask.contract(plan, da.from_array(variables[0], 4), *variables[1:], tasks=tasks)
    assert sum("compute_parts" in str(key) for key in lazy.dask) == tasks
    assert (lazy.shape, lazy.dtype) == (plan.shape, plan.dtype)
    assert_allclose(lazy.compute(scheduler="threads"), plan(*variables), 1e-10, 1e-10)


def test_contract_gives_an_exponent():
    subscripts, arrays = ising(4, 12, 30)
    plan = tenon.plan(subscripts, *arrays, strip_exponent=True)
    lazy = tenon.dask.contract(plan, *arrays, tasks=5)
    assert_allclose(dask.compute(*lazy, scheduler="threads"), plan(*arrays), 1e-13)


def test_contract_checks_its_operands_at_once():
    plan = tenon.plan("i,i", (2,), (2,), shapes=True)
    with pytest.raises(ValueError, match="takes 2 operands, not 1"):
        tenon.dask.contract(plan, np.ones(2))
    with pytest.raises(ValueError, match=r"operand 1 has shape \(3,\)"):
        tenon.dask.contract(plan, np.ones(2), np.ones(3))


def test_contract_gives_the_same_bits_when_a_worker_is_killed(client, rng, tmp_path):
    arrays = [rng.normal(size=(12,) * 4) for _ in range(4)]
    plan, marker = tenon.plan("abcd,cdef,efgh,ghab->", *arrays), tmp_path / "killed"

    def die_in_the_third_task():
        import tenon.dask

        session, calls = tenon.dask._session, itertools.count(1)

        def counted(*arguments):
            if next(calls) == 3 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return session(*arguments)

        tenon.dask._session = counted

    client.wait_for_workers(2)
    expected = tenon.dask.contract(plan, *client.scatter(arrays), tasks=12).compute()
    assert_allclose(expected, plan(*arrays), 1e-9)
    client.run(die_in_the_third_task)
    assert tenon.dask.contract(plan, *arrays, tasks=12).compute() == expected
    assert marker.exists()


def test_parts_are_added_before_they_are_rounded_to_16_bits():
    x = np.full((4, 4), 40, "f2")
    y = x * np.array([1, 1, -1, -1], "f2")
    plan = tenon.plan("ij,jk,ki->", x, x, y, min_parts=4)
    result = tenon.dask.contract(plan, x, x, y, tasks=4).compute()
    assert (result, result.dtype) == (0, np.float16)
