"""JAX's einsum and tensordot, which come down to `dot_general`. Only how that is compiled for the
CPU changes, so JAX's own rules differentiate, batch and export it."""

import dataclasses
import sys
from typing import Any

from tenon._patch import compiled
from tenon._patch.diversion import Undo

LEAST_FLOPS = 100_000
_KNOWN = "dimension_numbers", "precision", "preferred_element_type"


def _labels(ranks: list[int], dimension_numbers: Any) -> tuple[list[str], str]:
    summed, batch = dimension_numbers
    left, right = (
        [chr(first + axis) for axis in range(n)]
        for first, n in zip((0x100, 0x200), ranks, strict=True)
    )
    for axis, other in (*zip(*summed, strict=True), *zip(*batch, strict=True)):
        right[other] = left[axis]
    free = [x for x in left + right if (x in left) != (x in right)]
    return ["".join(left), "".join(right)], "".join([left[axis] for axis in batch[0]] + free)


def _objection(context: Any, options: dict[str, Any]) -> str | None:
    from tenon._jax import lowering

    values = *context.avals_in, *context.avals_out
    if {x.dtype.name for x in values} not in ({name} for name in compiled.DTYPES):
        return "its dtypes are mixed, narrow or exact"
    if not isinstance(options["precision"], tuple | None) or any(
        value is not None for name, value in options.items() if name not in _KNOWN
    ):
        return "it has options of its own"
    if not all(isinstance(extent, int) for x in values for extent in x.shape):
        return "its shapes are symbolic"
    return None if lowering.can_call(context) else "it is exported or sharded"


def install() -> Undo | str:
    jax = sys.modules["jax"]
    if jax.__version_info__ < (0, 6, 2):
        return "this version is too old"
    rules = getattr(sys.modules["jax._src.interpreters.mlir"], "_platform_specific_lowerings", {})
    rules, primitive = rules.get("cpu", {}), jax.lax.dot_general_p
    if primitive not in rules:
        return "this version compiles it in another way"
    entry = rules[primitive]
    original = getattr(entry, "rule", entry)

    def lower(context: Any, *operands: Any, **options: Any) -> Any:
        from tenon._jax import lowering

        shapes = [x.shape for x in context.avals_in]
        terms, output = _labels(list(map(len, shapes)), options["dimension_numbers"])
        is_complex = context.avals_in[0].dtype.kind == "c"
        reason = _objection(context, options) or compiled.objection(
            terms, output, shapes, is_complex, LEAST_FLOPS
        )
        compiled.note("jax.lax.dot_general", reason)
        if reason:
            return original(context, *operands, **options)
        return lowering.call(context, operands, f"{','.join(terms)}->{output}")

    rules[primitive] = lower if entry is original else dataclasses.replace(entry, rule=lower)
    return lambda: rules.update({primitive: entry})
