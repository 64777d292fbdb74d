"""The execution provider, in the onnxruntime that is installed and from C."""

import os
import re
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import tenon.onnxruntime

EXAMPLE = Path(__file__).parents[2] / "build/bin/tenon-example-onnxruntime"
OPS = ("Einsum", "MatMul", "Gemm", "Transpose")


@pytest.fixture(autouse=True)
def library():
    try:
        return tenon.onnxruntime.library_path()
    except FileNotFoundError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def make_model(nodes, names, dtype="float32"):
    """Nothing is known of the tensors' shapes."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    *inputs, output = (helper.make_tensor_value_info(name, kind, None) for name in [*names, "y"])
    graph = helper.make_graph(nodes, "test", inputs, [output])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def on_tenon_alone(model, **settings):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return tenon.onnxruntime.session(model, options, **({"ops": "all"} | settings))


def runner(op, count, dtype="float32", **attributes):
    names = [f"x{i}" for i in range(count)]
    session = on_tenon_alone(
        make_model([helper.make_node(op, names, ["y"], **attributes)], names, dtype)
    )
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))[0]


def test_onnxs_own_node_tests_pass():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case import node

        cases = node.collect_testcases(None)
    passed = 0
    for case in cases:
        graph = case.model.graph
        kinds = {value.type.tensor_type.elem_type for value in graph.input}
        ours = len(graph.node) == 1 and graph.node[0].op_type in OPS
        if not ours or not kinds <= {onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE}:
            continue
        # onnx may be newer than onnxruntime. Under an older opset, with no shapes to check,
        # a node still reaches the provider as it is.
        for value in (*graph.input, *graph.output):
            value.type.tensor_type.ClearField("shape")
        case.model.ir_version = min(case.model.ir_version, 10)
        case.model.opset_import[0].version = min(case.model.opset_import[0].version, 21)
        session = on_tenon_alone(case.model)
        for inputs, (expected,) in case.data_sets:
            feed = {v.name: np.asarray(x) for v, x in zip(graph.input, inputs, strict=True)}
            (got,) = session.run(None, feed)
            assert_allclose(got, expected, case.rtol, case.atol, err_msg=case.name, strict=True)
        passed += 1
    assert passed >= 31


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_one_session_takes_any_shapes_empty_ones_too(integers, dtype):
    einsum = runner("Einsum", 3, dtype, equation="...ij, jk, kl -> ...li")
    matmul, transpose = runner("MatMul", 2, dtype), runner("Transpose", 1, dtype, perm=[2, 0, 1])
    gemm = runner("Gemm", 3, dtype, alpha=2.0, beta=-1.0, transB=1)
    for batch, m, k, n in [
        (2, 3, 4, 5),
        (3, 170, 130, 90),
        (2, 0, 4, 5),
        (2, 3, 0, 5),
        (0, 1, 1, 1),
    ]:
        a, b, c = (integers(shape, dtype) for shape in [(batch, m, k), (k, n), (n, m)])
        assert_array_equal(einsum(a, b, c), (a @ b @ c).swapaxes(1, 2), strict=True)
        assert_array_equal(matmul(a, b), a @ b, strict=True)
        assert_array_equal(transpose(a), a.transpose(2, 0, 1), strict=True)
        x, y = integers((m, k), dtype), integers((n, k), dtype)
        for bias in (integers(shape, dtype) for shape in [(), (n,), (m, 1), (m, n)]):
            assert_array_equal(gemm(x, y, bias), 2 * x @ y.T - bias, strict=True)


@pytest.mark.parametrize(
    ("op", "attributes", "shapes", "message"),
    [
        ("Einsum", {"equation": "ij,jk"}, [(2, 3), (4, 5)], "label 'j' has extent 3"),
        ("MatMul", {}, [(2, 1), (4, 5)], "A has 1 columns, but B has 4 rows"),
        ("Gemm", {}, [(2, 3), (3, 5), (4,)], "C has the extent 4"),
        ("Gemm", {}, [(2, 3), (4, 5)], "extent 4"),
        ("Transpose", {"perm": [1, 0]}, [(2, 3, 4)], "perm has 2 entries"),
    ],
)
def test_bad_shapes_are_refused_with_the_cause(op, attributes, shapes, message):
    with pytest.raises(InvalidArgument, match=message):
        runner(op, len(shapes), **attributes)(*(np.ones(shape, "float32") for shape in shapes))


def test_runs_may_be_concurrent(integers):
    square = runner("Einsum", 2, equation="ij,jk->ik")
    matrices = [integers((150 + i, 150 + i), "float32") for i in range(48)]
    with ThreadPoolExecutor(8) as pool:
        for x, got in zip(matrices, pool.map(square, matrices, matrices), strict=True):
            assert_array_equal(got, x @ x)


@pytest.mark.parametrize(
    "name", ["float16", "int8", "uint16", "int32", "uint32", "int64", "uint64"]
)
def test_each_op_takes_the_dtypes_of_its_specification(rng, name):
    a, b = (rng.integers(0, 12, shape).astype(name) for shape in [(9, 20), (20, 11)])
    product = (a.astype(int) @ b.astype(int)).astype(name)
    assert_array_equal(runner("Einsum", 2, name, equation="ik,kj->ij")(a, b), product, strict=True)
    assert_array_equal(runner("Transpose", 1, name)(a), a.T, strict=True)
    if name not in ("int8", "uint16"):
        assert_array_equal(runner("MatMul", 2, name)(a, b), product, strict=True)
    if name == "float16":
        assert_array_equal(runner("Gemm", 2, name, alpha=0.5)(a, b), product / 2, strict=True)


def test_bfloat16_is_summed_in_float32():
    bfloat16 = onnx.TensorProto.BFLOAT16
    nodes = [
        helper.make_node("Cast", ["x"], ["half"], to=bfloat16),
        helper.make_node("MatMul", ["half", "half"], ["product"]),
        helper.make_node("Cast", ["product"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    session = tenon.onnxruntime.session(make_model(nodes, ["x"]), ops="MatMul")
    assert session.run(None, {"x": np.ones(1024, "f")})[0] == 1024


def mixed_model(dtype="float32"):
    nodes = [
        helper.make_node("Einsum", ["x", "x"], ["gram"], "first", equation="ik,jk->ij"),
        helper.make_node("MatMul", ["gram", "x"], ["y"], "second"),
    ]
    return make_model(nodes, ["x"], dtype)


@pytest.mark.parametrize(
    ("ops", "dtype", "taken"),
    [
        (None, "float32", {"first"}),
        ("all", "float64", {"first", "second"}),
        (["matmul", "Gemm"], "float32", {"second"}),
        ("all", "int64", {"first", "second"}),
        ("Transpose", "int64", set()),
    ],
)
def test_the_log_tells_the_nodes_taken_and_the_rest_still_run(capfd, ops, dtype, taken):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 1
    session = tenon.onnxruntime.session(
        mixed_model(dtype), options, ops=ops, threads=3, pool_limit="1M"
    )
    x = np.arange(6, dtype=dtype).reshape(2, 3)
    assert_array_equal(session.run(None, {"x": x})[0], x @ x.T @ x)
    assert set(re.findall(r"takes the \w+ node '(\w+)'", capfd.readouterr().err)) == taken


@pytest.mark.parametrize("setting", [{"ops": "Conv"}, {"threads": "2x"}, {"pool_limit": "much"}])
def test_a_bad_option_is_named(setting):
    with pytest.raises(Exception, match=f"TenonExecutionProvider: .*{next(iter(setting))}"):
        tenon.onnxruntime.session(mixed_model(), **setting)


def test_registering_and_running_50_times_from_c_leaks_nothing(library, tmp_path):
    if not EXAMPLE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{EXAMPLE} is not built")
    onnx.save(mixed_model(), tmp_path / "model.onnx")
    # With glibc's per-thread caches off, the count of bytes is exact.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    command = [EXAMPLE, library, tmp_path / "model.onnx", "50"]
    report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    in_use = [int(n) for n in re.findall(r"y\[0\] = 142; (\d+) bytes", report.stdout)]
    assert len(in_use) == 50
    assert min(in_use[40:]) <= max(in_use[5:15])


def test_spaces_count_for_nothing_in_an_equation():
    x = np.arange(6, dtype="float32").reshape(2, 3)
    for equation in ("ij - > ji", ". ..j -> j.. ."):
        assert_array_equal(runner("Einsum", 1, equation=equation)(x), x.T)


def test_gemm_with_an_alpha_of_0_reads_neither_factor():
    nan, one = np.full((2, 2), np.nan, "float32"), np.ones((2, 2), "float32")
    assert_array_equal(runner("Gemm", 3, alpha=0.0)(nan, one, one), one)


@pytest.mark.parametrize(
    ("op", "dtype", "ops", "reason"),
    [
        (
            "MatMul",
            "float32",
            None,
            "1 MatMul nodes are not among those that the option `ops` names",
        ),
        ("Transpose", "str", "all", "1 Transpose nodes have a type"),
        ("Add", "float32", "all", "It has no Einsum"),
        ("MatMul", "float32", "all", None),
    ],
)
def test_a_provider_that_takes_no_node_says_why(capfd, op, dtype, ops, reason):
    names = ["a"] if op == "Transpose" else ["a", "b"]
    model = make_model(
        [helper.make_node(op, names, ["y"])], names, object if dtype == "str" else dtype
    )
    tenon.onnxruntime.session(model, ops=ops)
    log = capfd.readouterr().err
    assert log.count("takes no node") == (reason is not None)
    assert (reason or "") in log


def test_naming_the_provider_is_enough_from_1_32_on():
    version = tuple(map(int, onnxruntime.__version__.split(".")[:2]))
    if version == (1, 31):
        pytest.skip("the manual says nothing of this version")
    model = make_model([helper.make_node("Einsum", ["x"], ["y"], equation="ij->ji")], ["x"])
    on_tenon_alone(model)  # which registers it
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            names = ["TenonExecutionProvider"]
            onnxruntime.InferenceSession(
                model.SerializeToString(), options, names, enable_fallback=0
            )
        except Exception:
            assert version <= (1, 30)
        else:
            assert version >= (1, 32)


def test_the_example_of_the_manual_runs(tmp_path, monkeypatch):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2, 2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "x"], ["y"])], "square", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "model.onnx")
    page = (Path(__file__).parents[2] / "docs/onnxruntime.md").read_text()
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert_array_equal(names["session"].run(None, {"x": np.ones((2, 2), "f4")})[0], 2)
