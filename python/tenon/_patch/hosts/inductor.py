"""torch.einsum and torch.tensordot under torch.compile. A pass of Inductor's puts Tenon's operator
in their place, after Dynamo has made the graph that an export would keep."""

import importlib
import sys
from typing import Any

from tenon import _core
from tenon._operands.labels import joined, spell_out
from tenon._patch import compiled, diversion
from tenon._patch.diversion import Undo
from tenon._patch.refusals import Refusal, ask

LEAST_FLOPS = 4_000_000
"""The operator is written in Python."""


def _hints(sizes: Any) -> tuple[Any, ...]:
    """Reading a dynamic size would make it a static one."""
    return tuple(x if isinstance(x, int) else x.node.hint for x in sizes)


def _example(node: Any) -> Any:
    torch = sys.modules["torch"]
    x: Any = getattr(node, "meta", {}).get("example_value")
    is_plain = type(x) is torch._subclasses.FakeTensor
    if (
        not is_plain
        or x.device.type != "cpu"
        or x.layout is not torch.strided
        or None in _hints(x.shape)
    ):
        raise Refusal("an operand is no plain tensor on the CPU")
    return x


def _einsum(subscripts: Any = None, *operands: Any) -> tuple[Any, Any]:
    if not isinstance(subscripts, str):
        return _core.split_arguments((subscripts, *operands))
    is_list = len(operands) == 1 and isinstance(operands[0], list | tuple)
    return subscripts, operands[0] if is_list else operands


def _tensordot(a: Any, b: Any, dims: Any = 2) -> tuple[Any, Any]:
    return _core.tensordot_subscripts(_example(a).ndim, _example(b).ndim, dims), (a, b)


def _replace(node: Any) -> str | None:
    """Or else gives the reason why not."""
    from tenon._patch.hosts.torch import own_order
    from tenon._torch import operators, orders

    read = _einsum if node.target.__name__ == "einsum" else _tensordot
    subscripts, operands = ask(lambda: read(*node.args, **node.kwargs))
    *inputs, result = map(_example, (*operands, node))
    if {str(x.dtype) for x in (*inputs, result)} not in ({f"torch.{x}"} for x in compiled.DTYPES):
        return "its dtypes are mixed, narrow or exact"
    shapes = [_hints(x.shape) for x in inputs]
    terms, output = ask(spell_out, subscripts, list(map(len, shapes)))
    # The result keeps its strides, which a later `view` may rely on.
    strides = _hints(result.stride())
    axes = sorted(range(result.ndim), key=lambda axis: -strides[axis])
    output = "".join(output[axis] for axis in axes)
    if reason := compiled.objection(terms, output, shapes, result.is_complex(), LEAST_FLOPS):
        return reason
    subscripts = joined(terms, output)
    path = orders.for_operator(own_order(len(inputs)), "auto", subscripts, shapes)[0]
    with node.graph.inserting_before(node):
        product = node.graph.call_function(
            operators.einsum, (subscripts, list(operands), list(path))
        )
    product.meta = node.meta | {"example_value": result.permute(axes)}
    node.target, node.kwargs = sys.modules["torch"].permute, {}
    node.args = product, [axes.index(axis) for axis in range(len(axes))]
    return None


class _Rewrite:
    """Inductor's caches ask for its `uuid`."""

    def __call__(self, graph: Any) -> None:
        torch = sys.modules["torch"]
        if sys.modules["torch._inductor.virtualized"].V.aot_compilation is True:
            return  # its program is saved
        for node in list(graph.nodes):
            if node.target is torch.einsum or node.target is torch.tensordot:
                name = f"torch.{node.target.__name__}"
                try:
                    compiled.note(name, _replace(node))
                except Refusal as refusal:
                    compiled.note(name, str(refusal))

    def uuid(self) -> str:
        """What a cache gives back may name the operator, though no pass has run."""
        importlib.import_module("tenon._torch.operators")
        return f"tenon {_core.version} {bool(diversion.report and diversion.report.checks)}"


def install() -> Undo | str:
    config: Any = sys.modules["torch._inductor.config"]
    if getattr(config, "pre_grad_custom_pass", True) is not None:
        return "this version has no pass to set, or the program has set it"
    if passes := sys.modules.get("torch._inductor.custom_graph_pass"):
        passes.CustomGraphPass.register(_Rewrite)
    rewrite = config.pre_grad_custom_pass = _Rewrite()

    def undo() -> None:
        if config.pre_grad_custom_pass is rewrite:
            config.pre_grad_custom_pass = None

    return undo
