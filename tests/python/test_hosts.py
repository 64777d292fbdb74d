"""Sessions, other array types, and the tools that Tenon works with."""

import array
import pickle

import numpy as np
import opt_einsum
import pytest
import threadpoolctl
from equations import rand_equation
from numpy.testing import assert_array_equal

import tenon


class Exporter:
    """Has nothing but DLPack."""

    def __init__(self, data, device=1):
        self.__dlpack__ = data.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


def test_dlpack_and_buffers_are_read_and_written_in_place():
    matrix, out = np.arange(6.0).reshape(2, 3), array.array("d", [0, 0])
    assert tenon.einsum("ij,j", Exporter(matrix), array.array("f", [1, 2, 3]), out=out) is out
    assert out.tolist() == [8, 26]


def test_memory_on_a_gpu_is_refused():
    with pytest.raises(TypeError, match="operand 0 is on a device of DLPack type 2"):
        tenon.einsum("i->", Exporter(np.ones(3), device=2))


def test_a_session_has_its_own_settings_and_counters():
    session = tenon.Session(threads=3, pool_limit="16 MiB", memory_limit=1 << 30, isa="generic")
    settings = {"threads": 3, "pool_limit": 16 << 20, "memory_limit": 1 << 30, "isa": "generic"}
    assert session.info().items() >= settings.items()
    session.threads = 1
    assert session.threads == 1
    result = session.transpose(np.ones((512, 256)))
    assert session.stats()["bytes_in_use"] == result.nbytes
    del result
    assert session.stats()["bytes_idle"] == 1 << 20
    session.trim()
    assert session.stats()["bytes_idle"] == 0
    assert tenon.info()["memory_limit"] is None


def test_a_result_outlives_its_session():
    assert_array_equal(tenon.Session().materialize(np.ones((300, 300))), 1)


@pytest.mark.parametrize("setting", [{"threads": 0}, {"pool_limit": "lots"}, {"isa": "z80"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        tenon.Session(**setting)


def test_the_functions_can_be_pickled_but_a_session_cannot():
    assert pickle.loads(pickle.dumps(tenon.vdot))([1.0, 2], [3.0, 4]) == 11
    assert pickle.loads(pickle.dumps(tenon.einsum)) is tenon.einsum
    with pytest.raises(TypeError, match="create one in each process"):
        pickle.dumps(tenon.Session())


def test_opt_einsum_takes_tenon_as_a_backend(integers):
    for seed in range(10):
        equation, shapes = rand_equation(6, 3, seed % 4, d_max=3, seed=seed)[:2]
        operands = list(map(integers, shapes))
        got = opt_einsum.contract(equation, *operands, backend="tenon")
        assert_array_equal(got, opt_einsum.contract(equation, *operands))


def test_threadpoolctl_lists_and_limits_the_default_session():
    before = tenon.info()["threads"]
    with threadpoolctl.threadpool_limits(before + 2, user_api="tenon"):
        (entry,) = (x for x in threadpoolctl.threadpool_info() if x["user_api"] == "tenon")
        assert entry["num_threads"] == tenon.info()["threads"] == before + 2
    with threadpoolctl.threadpool_limits(1):
        assert tenon.info()["threads"] == 1
    assert tenon.info()["threads"] == before


def test_forked_workers_compute_after_the_parent_has(run_python):
    code = """if True:
        import multiprocessing, numpy as np, tenon
        def work(k):
            return tenon.einsum("ij,jk,ki", *[np.full((300, 300), k / 1)] * 3) / 300**3
        work(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(work, [1, 2, 3]), work(4))
    """
    assert run_python(code, TENON_NUM_THREADS="2").stdout == "1.0 8.0 27.0 64.0\n"
