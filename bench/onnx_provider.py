#!/usr/bin/env python3
"""Times ONNX Runtime with Tenon's provider beside its built-in one, and checks that they agree.

The models are one Einsum node for each real-valued case of tenon-bench's suites, single MatMul,
Gemm and Transpose nodes, and a transformer encoder layer. Above a ratio of 1, Tenon is ahead.
"""

import argparse
import math
import os
import statistics
import time
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
from comparisons.case import Array, make_input
from comparisons.cases import add_case_options, list_cases
from comparisons.measure import best_seconds, cpu_name
from onnx import helper, numpy_helper

import tenon.onnxruntime

SETTLE_SECONDS = 0.1  # for the other session's threads to stop spinning
CONTROL = "control"
rng = np.random.default_rng(0)


class Model:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.feed: dict[str, Array] = {}

    def input(self, array: Array) -> str:
        self.feed[name := f"x{len(self.feed)}"] = np.array(array, order="C")
        return name

    def constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(
            helper.make_node(op, inputs, [name := f"t{len(self.nodes)}"], **attributes)
        )
        return name

    def serialize(self) -> bytes:
        kind = helper.np_dtype_to_tensor_dtype(self.feed["x0"].dtype)
        inputs = [helper.make_tensor_value_info(n, kind, x.shape) for n, x in self.feed.items()]
        output = helper.make_tensor_value_info(self.nodes[-1].output[0], kind, None)
        graph = helper.make_graph(self.nodes, "model", inputs, [output], self.constants)
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
        return bytes(model.SerializeToString())


def noise(*shape: int) -> Array:
    return (rng.standard_normal(shape) / math.sqrt(shape[0])).astype(np.float32)


def encoder_layer(with_einsum: bool, batch: int, tokens: int, heads: int) -> Model:
    m, depth = Model(), 64
    width = heads * depth
    x = m.input(rng.standard_normal((batch, tokens, width)).astype(np.float32))

    def dense(value: str, rows: int, columns: int) -> str:
        product = m.add("MatMul", value, m.constant(noise(rows, columns)))
        return m.add("Add", product, m.constant(noise(columns)))

    def reshape(value: str, *shape: int) -> str:
        return m.add("Reshape", value, m.constant(np.array(shape)))

    def weights(scores: str) -> str:
        return m.add("Softmax", m.add("Mul", scores, m.constant(np.array(depth**-0.5, np.float32))))

    def normalize(value: str, residual: str) -> str:
        total = m.add("Add", value, residual)
        return m.add("LayerNormalization", total, m.constant(np.ones(width, np.float32)))

    if with_einsum:
        shape = (width, heads, depth)
        q, k, v = (
            m.add("Einsum", x, m.constant(noise(*shape)), equation="bsm,mhd->bshd") for _ in "qkv"
        )
        p = weights(m.add("Einsum", q, k, equation="bshd,bthd->bhst"))
        mixed = m.add("Einsum", p, v, equation="bhst,bthd->bshd")
        merge = m.constant(noise(width, width).reshape(heads, depth, width))
        attention = m.add("Einsum", mixed, merge, equation="bshd,hdm->bsm")
    else:
        q, k, v = (
            m.add(
                "Transpose", reshape(dense(x, width, width), batch, tokens, heads, depth), perm=perm
            )
            for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        mixed = m.add("MatMul", weights(m.add("MatMul", q, k)), v)
        merged = reshape(m.add("Transpose", mixed, perm=[0, 2, 1, 3]), batch, tokens, width)
        attention = dense(merged, width, width)
    y = normalize(attention, x)
    normalize(dense(m.add("Relu", dense(y, width, 4 * width)), 4 * width, width), y)
    return m


def one_node(op: str, inputs: list[Array], constants: list[Array], **attributes: Any) -> Model:
    m = Model()
    m.add(op, *map(m.input, inputs), *map(m.constant, constants), **attributes)
    return m


def compare(
    name: str, model: Model, threads: int, ops: str | None = None, rounds: int = 10
) -> float:
    """With `ops` at CONTROL, both sessions are the built-in provider's, which shows the noise."""

    def options() -> Any:
        result = onnxruntime.SessionOptions()
        result.intra_op_num_threads, result.log_severity_level = threads, 3
        return result

    source = model.serialize()
    built_in = partial(onnxruntime.InferenceSession, source, providers=["CPUExecutionProvider"])
    with_tenon = partial(tenon.onnxruntime.session, source, ops=ops, threads=threads)
    theirs, ours = built_in(options()), (built_in if ops == CONTROL else with_tenon)(options())
    calls = [partial(session.run, None, model.feed) for session in (theirs, ours)]
    expected, got = (call()[0] for call in calls)
    np.testing.assert_allclose(got, expected, 0, 1e-4 * np.abs(expected).max(), err_msg=name)
    seconds = [math.inf, math.inf]
    for _ in range(rounds):
        for i, call in enumerate(calls):
            time.sleep(SETTLE_SECONDS)
            seconds[i] = min(seconds[i], best_seconds(call, 0.1))
    ratio = seconds[0] / seconds[1]
    print(f"{ratio:7.2f}{seconds[0] * 1e6:13.1f}{seconds[1] * 1e6:13.1f}  {name}", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_options(parser, ("applications",))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    chosen = parser.parse_args()
    threads = chosen.threads
    print(f"{cpu_name()}, {threads} threads; onnxruntime {onnxruntime.__version__}")
    print(f"{'ratio':>7}{'built-in us':>13}{'tenon us':>13}")
    ratios = []
    for case in list_cases(chosen):
        if case.dtype.startswith("float") and (case.alpha, case.beta) == (1, 0):
            inputs = [make_input(case, number, rng) for number in range(len(case.inputs))]
            model = one_node("Einsum", inputs, [], equation=case.equation)
            ratios.append(compare(f"{case.name} {case.dtype}", model, threads))
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Einsum: {len(ratios)} cases, geomean {mean:.2f}, least {min(ratios):.2f}\n")

    others = {
        "MatMul by weights": one_node("MatMul", [noise(512, 768)], [noise(768, 768)]),
        "MatMul of one row by weights": one_node("MatMul", [noise(1, 768)], [noise(768, 768)]),
        "MatMul, batched": one_node("MatMul", [noise(48, 128, 64), noise(48, 64, 128)], []),
        "Gemm with a bias": one_node("Gemm", [noise(64, 1024)], [noise(1024, 1024), noise(1024)]),
        "Transpose of heads": one_node("Transpose", [noise(4, 256, 8, 64)], [], perm=[0, 2, 1, 3]),
        "Transpose of a matrix": one_node("Transpose", [noise(1000, 1000)], []),
        "Transpose, tiny": one_node("Transpose", [noise(8, 8)], []),
    }
    for name, model in others.items():
        compare(f"{name} (ops=all)", model, threads, "all")
    for batch, tokens, heads in (4, 256, 8), (1, 512, 12), (1, 2048, 8):
        print(f"\nEncoder layer: batch {batch}, {tokens} tokens, {heads} heads")
        by_einsum, by_matmul = (encoder_layer(e, batch, tokens, heads) for e in (True, False))
        compare("attention by Einsum", by_einsum, threads, rounds=12)
        compare("attention by Einsum (ops=all)", by_einsum, threads, "all", rounds=12)
        compare("attention by MatMul", by_matmul, threads, rounds=12)
        compare("the same, built-in on both sides", by_matmul, threads, CONTROL, rounds=12)


if __name__ == "__main__":
    main()
