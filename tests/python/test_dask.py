"""tenon.dask, on threads and on a cluster of two processes."""

import os
import signal

import dask.array as da
import distributed
import pytest
from numpy.testing import assert_array_equal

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


@pytest.fixture(scope="module")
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
