"""Times unedited models under jax.jit and torch.compile, compiled with and without the patch.

The two take turns in one process. Usage: python bench/compiled.py jax|torch [MODEL]...
"""

import argparse
import contextlib
import importlib
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tenon

WIDTH, GRID, MODES, LAYERS, BATCH = 64, 32, 12, 4, 8  # of the Fourier neural operator
TOKENS, HEADS, HEAD = 256, 8, 32
ROUNDS, TURN, RATE = 6, 0.2, 0.05  # a turn is in seconds


class Model(NamedTuple):
    loss: Callable[..., Any]
    """Takes the framework's array module, then the weights and the data."""
    weights: list[Any]
    """They are trained, if there are any."""
    data: list[Any]


def normal(*shape: int, scale: float = 1) -> Any:
    return (scale * np.random.default_rng(shape).standard_normal(shape)).astype(np.float32)


def fourier_operator() -> Model:
    def loss(xp: Any, weights: list[Any], x: Any, target: Any) -> Any:
        for low, high, mixing in zip(*[iter(weights)] * 3, strict=True):
            waves = xp.fft.rfft2(x)[..., :MODES]
            rows = [
                xp.einsum("bixy,ioxy->boxy", waves[:, :, :MODES], low),
                xp.zeros_like(waves[:, :, MODES:-MODES]),
                xp.einsum("bixy,ioxy->boxy", waves[:, :, -MODES:], high),
            ]
            spectral = xp.fft.irfft2(xp.concatenate(rows, 2), (GRID, GRID))
            x = xp.tanh(spectral + xp.einsum("bixy,io->boxy", x, mixing))
        return ((x - target) ** 2).mean()

    modes = normal(2 * LAYERS, WIDTH, WIDTH, MODES, MODES, 2, scale=1 / WIDTH)
    spectra, mixing = modes.view(np.complex64)[..., 0], normal(LAYERS, WIDTH, WIDTH, scale=0.1)
    weights = [x for i in range(LAYERS) for x in (spectra[2 * i], spectra[2 * i + 1], mixing[i])]
    x = normal(BATCH, WIDTH, GRID, GRID)
    return Model(loss, weights, [x, np.tanh(np.roll(x, 1, 2))])


def transformer() -> Model:
    def loss(xp: Any, weights: list[Any], x: Any) -> Any:
        q, k, v = xp.einsum("bsm,cmhd->cbshd", x, weights[0])
        scores = xp.exp(xp.einsum("bqhd,bkhd->bhqk", q, k) / HEAD)
        mixed = xp.einsum("bhqk,bkhd->bqhd", scores / scores.sum(-1)[..., None], v)
        x = x + xp.einsum("bqhd,hdm->bqm", mixed, weights[1])
        return ((x + xp.tanh(x @ weights[2]) @ weights[3]) ** 2).mean()

    m = HEADS * HEAD
    shapes = (3, m, HEADS, HEAD), (HEADS, HEAD, m), (m, 4 * m), (4 * m, m)
    return Model(loss, [normal(*x, scale=0.05) for x in shapes], [normal(4, TOKENS, m)])


def elementwise() -> Model:
    def loss(xp: Any, _: Any, x: Any, y: Any, w: Any) -> Any:
        sums = xp.einsum("ij,ij->i", xp.tanh(x) * 2 + y, y)
        return (xp.einsum("ij,jk->ik", xp.tanh(x + y), w) ** 2).mean() + (sums**2).mean()

    return Model(loss, [], [normal(1024, 512), normal(1024, 512, 1)[..., 0], normal(512, 32)])


def small_products() -> Model:
    def loss(xp: Any, _: Any, x: Any) -> Any:
        y = x
        for _ in range(100):
            y = xp.einsum("ij,jk->ik", y, x)
        return y.sum()

    return Model(loss, [], [np.linalg.qr(normal(4, 4))[0]])


MODELS = {x.__name__: x for x in (fourier_operator, transformer, elementwise, small_products)}


def in_jax(model: Model) -> Callable[[], float]:
    jax = importlib.import_module("jax")
    weights, data = jax.device_put((model.weights, model.data))

    def descend(weights: list[Any], *data: Any) -> Any:
        loss, slopes = jax.value_and_grad(model.loss, 1)(jax.numpy, weights, *data)
        return loss, [x - RATE * slope.conj() for x, slope in zip(weights, slopes, strict=True)]

    compiled = jax.jit(descend, donate_argnums=0)

    def step() -> float:
        loss, weights[:] = jax.block_until_ready(compiled(weights, *data))
        return float(loss)

    return step


def in_torch(model: Model) -> Callable[[], float]:
    torch = importlib.import_module("torch")
    weights = [torch.tensor(x, requires_grad=True) for x in model.weights]
    data = list(map(torch.tensor, model.data))
    # Compiled code is kept with a function's code object, so each needs one of its own.
    loss: Any = model.loss
    compiled = torch.compile(type(loss)(loss.__code__.replace(), globals()), fullgraph=True)

    def step() -> float:
        value = compiled(torch, weights, *data)
        slopes = torch.autograd.grad(value, weights) if weights else ()
        with torch.no_grad():
            for x, slope in zip(weights, slopes, strict=True):
                x.sub_(slope, alpha=RATE)
        return float(value.detach())

    return step


def compare(name: str, build: Callable[[Model], Callable[[], float]]) -> None:
    contexts, steps = (contextlib.nullcontext, tenon.patch), []
    for context in contexts:
        with context():
            steps.append(build(MODELS[name]()))
            steps[-1]()
    with tenon.patch():
        steps[1]()  # keeps the two at one step of their training
    times: list[list[float]] = [[], []]
    losses, repeats = [0.0, 0.0], max(4, round(TURN / timeit.timeit(steps[0], number=1)))
    for i in (0, 1, 1, 0) * ROUNDS:
        with contexts[i]():
            for _ in range(repeats):
                start = time.perf_counter()
                losses[i] = steps[i]()
                times[i].append((time.perf_counter() - start) * 1e3)
    plain, patched = map(statistics.median, times)
    print(
        f"{name:18}{plain:9.3f} ms{patched:9.3f} ms{plain / patched:7.2f}"
        f"   loss {losses[0]:.6g}, {losses[1]:.6g}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=("jax", "torch"))
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    options = parser.parse_args()
    print(f"{'':18}{'plain':>12}{'patched':>12}{'ratio':>7}")
    for name in options.models or MODELS:
        compare(name, in_jax if options.framework == "jax" else in_torch)


if __name__ == "__main__":
    main()
