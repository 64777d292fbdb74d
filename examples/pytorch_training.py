#!/usr/bin/env python3
"""Trains one small model with torch.einsum and with tenon.einsum, eager and compiled."""

import argparse
import math
import sys
import time
from collections.abc import Callable

import torch

import tenon

BATCH, SIDE, RANK, CLASSES = 256, 28, 16, 10

Einsum = Callable[..., torch.Tensor]


def classify(einsum: Einsum, images: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    """A layer that mixes rows, columns and channels apart, and then a bilinear one."""
    rows, columns, channels, pool, mix = weights
    hidden = einsum("nchw,hi,wj,cd->nijd", images, rows, columns, channels).tanh()
    return einsum("nijd,nije,ij,dek->nk", hidden, hidden, pool, mix)


def train(einsum: Einsum, backend: str | None, steps: int) -> tuple[float, float]:
    """The last loss, and the seconds after the first step, which compiles."""
    torch.manual_seed(0)
    images, labels = torch.randn(BATCH, 8, SIDE, SIDE), torch.randint(CLASSES, (BATCH,))
    shapes = (SIDE, RANK), (SIDE, RANK), (8, RANK), (RANK, RANK), (RANK, RANK, CLASSES)
    weights = [(torch.randn(shape) / shape[0] ** 0.5 / 2).requires_grad_() for shape in shapes]
    optimizer = torch.optim.SGD(weights, lr=0.05)

    def loss_of() -> torch.Tensor:
        return torch.nn.functional.cross_entropy(classify(einsum, images, *weights), labels)

    forward = torch.compile(loss_of, backend=backend, fullgraph=True) if backend else loss_of
    times = []
    for _ in range(steps + 1):
        optimizer.zero_grad()
        loss = forward()
        loss.backward()
        optimizer.step()
        times.append(time.perf_counter())
    return loss.item(), times[-1] - times[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    options = parser.parse_args()
    for backend in (None, options.backend):
        theirs, ours = (train(x, backend, options.steps) for x in (torch.einsum, tenon.einsum))
        print(
            f"{'compiled' if backend else 'eager':8}",
            f"torch.einsum: loss {theirs[0]:.5f} in {theirs[1]:.2f} s.",
            f"tenon.einsum: loss {ours[0]:.5f} in {ours[1]:.2f} s.",
        )
        if not math.isclose(ours[0], theirs[0], rel_tol=1e-4):
            sys.exit("The losses differ.")


if __name__ == "__main__":
    main()
