"""Every kernel and access that `explain` can name is reached, and gives NumPy's result."""

import numpy as np
from numpy.testing import assert_array_equal

import tenon

KERNELS = {
    "rows",
    "strips",
    "small products",
    "lanes along M",
    "lanes along batch",
    "lanes along K",
}
ACCESSES = {"broadcast", "contiguous", "shuffled", "masked", "transposed", "gathered", "scattered"}
WORDS = KERNELS | ACCESSES | {"into a panel"}


def draw_view(rng, shape, dtype):
    steps = (
        rng.choice([1, 2, 17], len(shape), p=[0.8, 0.15, 0.05])
        if len(shape) < 3
        else [1] * len(shape)
    )
    whole = rng.integers(-3, 4, np.multiply(shape, steps)).astype(dtype)
    return whole[tuple(slice(None, None, step) for step in steps)]


def draw_problem(rng):
    extents = dict(
        zip(
            "abcd",
            rng.permutation([rng.integers(2, 6), *rng.choice([2, 3, 4, 8, 19, 33], 2), 64]),
            strict=True,
        )
    )
    terms = [
        "".join(rng.choice(list("abcd"), rng.integers(1, 5), replace=False))
        for _ in range(rng.integers(1, 3))
    ]
    labels = sorted(set("".join(terms)))
    output = "".join(rng.permutation(labels)[rng.choice([0, 0, 1]) :])
    dtype = rng.choice(["f4", "f8", "c8", "c16"])
    *operands, out = (
        draw_view(rng, [extents[x] for x in term], dtype) if term else np.zeros((), dtype)
        for term in (*terms, output)
    )
    return f"{','.join(terms)}->{output}", operands, out


def test_random_views_reach_every_kernel_and_access(session, rng, capfd):
    isa = session.info()["isa"]
    verbose = tenon.Session(isa=isa, verbose=True)
    for _ in range(1000):
        subscripts, operands, out = draw_problem(rng)
        expected = np.einsum(subscripts, *operands) + 2 * out
        verbose.einsum(subscripts, *operands, out=out, beta=2)
        assert_array_equal(out, expected, subscripts)
    text = capfd.readouterr().err
    assert {word for word in WORDS if word not in text} == set()


def test_bytes_are_copied_by_a_kernel_of_their_own(capfd):
    x = np.arange(600, dtype="u2").reshape(3, 4, 50)
    assert_array_equal(tenon.Session(verbose=True).transpose(x, (1, 0, 2)), x.transpose(1, 0, 2))
    assert "pass (bytes" in capfd.readouterr().err
