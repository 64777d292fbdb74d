"""Long sums with a small output, which are cut into splits of about equal length."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "equation",
    ["ki,kj->ij", "iks,jks->ij", "ski,jsk->ji", "iks,ks->i", "ks->s", "ks,ks->s", "iks,iks->si"],
)
def test_every_term_is_added_once(session, strided, integers, rng, dtype, equation):
    terms = equation.split("->")[0].split(",")
    for make in (integers, strided):
        extents = {x: int(rng.integers(2, 8 if x == "s" else 50)) for x in "ijs"}
        width = max(math.prod(extents[x] for x in term if x != "k") for term in terms)
        extents["k"] = int(rng.integers(50_000, 200_000)) // width
        operands = [make([extents[x] for x in term], dtype) for term in terms]
        expected = np.einsum(equation, *operands, optimize=True)
        assert_array_equal(session.einsum(equation, *operands), expected, strict=True)
