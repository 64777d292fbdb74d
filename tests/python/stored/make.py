"""Writes what a user of the installed release may have stored, for test_stored.py to load.

The files go into a directory with the release's name, and are never made again. A
second run, with another version of PyTorch, adds that one's programs.
"""

import io
import json
import pickle
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import torch

import tenon
import tenon.torch

DIRECTORY = Path(__file__).parent / tenon.__version__
FIELDS = "subscripts shapes shape path slices flops peak_bytes engine cost".split()  # noqa: SIM905

PAIR = "ij,jk->ki", (3, 4), (4, 5)
NETWORK = "ab,bc,cd,de->ea", (2, 7), (7, 3), (3, 6), (6, 4)
RING = "abe,bcf,cde,daf->", *[(4, 4, 4)] * 4


def plans():
    def plan(subscripts, *shapes, dtype="float64", **options):
        return tenon.plan(subscripts, *(np.ones(x, dtype) for x in shapes), **options)

    yield "pair", plan(*PAIR), "float64"
    yield "network", plan(*NETWORK, dtype="float32"), "float32"
    yield "given-path", plan(*NETWORK, optimize=[(0, 3), (0, 1), (0, 1)]), "float64"
    yield "sliced", plan(*RING, optimize=("greedy", 64)), "float64"
    yield "ellipsis", plan("...α,α...", (2, 3, 4), (4, 3)), "float64"  # noqa: RUF001
    yield "complex", plan(*NETWORK, dtype="complex64"), "complex64"
    yield "integer", plan(*NETWORK, dtype="int32"), "int32"
    yield "bfloat16", plan(*PAIR, dtype=ml_dtypes.bfloat16), "bfloat16"
    tensors = [torch.ones(x, dtype=torch.bfloat16) for x in PAIR[1:]]
    yield "torch-bfloat16", tenon.plan(PAIR[0], *tensors), "torch.bfloat16"


def store_plans():
    lines = []
    for name, plan, dtype in plans():
        for protocol in (2, 5):
            (DIRECTORY / f"{name}.{protocol}.pickle").write_bytes(pickle.dumps(plan, protocol))
        fields = {x: getattr(plan, x) for x in FIELDS}
        lines.append(f'"{name}": {json.dumps({"dtype": dtype, "fields": fields})}')
    (DIRECTORY / "plans.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


class Forward(torch.nn.Module):
    """A pair, then a network in a given order."""

    def forward(self, a, b, c):
        pair = tenon.einsum("ij,jk->ik", a, b)
        return tenon.einsum("ik,kl,jk->lij", pair, c, b, optimize=[(1, 2), (0, 1)])


class Backward(torch.nn.Module):
    """The gradients of `a @ b @ c` for `a` and `c`, where `a` is the cotangent too."""

    def forward(self, a, b, c):
        wanted, path = [True, False, True], [1, 2, 0, 1]
        x, y = torch.ops.tenon.einsum_backward("ij,jk,kl->il", [a, b, c], a, wanted, path)
        return x, y


def save_script(script, path):
    """Without the debugging records, which have this machine's paths."""
    whole = io.BytesIO()
    torch.jit.save(script, whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                target.writestr(name, source.read(name))


def save_export(program, path):
    """Likewise."""
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, path)


def store_programs():
    """PyTorch's formats change too, so they lie under the version of it that wrote them."""
    directory = DIRECTORY / f"torch-{'.'.join(torch.__version__.split('.')[:2])}"
    directory.mkdir()
    inputs = tuple(torch.ones(x, dtype=torch.float64) for x in [(2, 3), (3, 4), (4, 3)])
    save_script(torch.jit.trace(Forward(), inputs), directory / "forward.pt")
    save_script(torch.jit.script(Backward()), directory / "backward.pt")
    save_export(torch.export.export(Forward(), inputs), directory / "forward.pt2")
    save_export(torch.export.export(Backward(), inputs), directory / "backward.pt2")


if __name__ == "__main__":
    if not DIRECTORY.exists():
        DIRECTORY.mkdir()
        store_plans()
    store_programs()
