"""TeNPy's tensordot on Tenon, beside its own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from patching import patched
from tenpy.linalg import np_conserved as npc

import tenon
import tenon.tenpy

CHARGES = npc.ChargeInfo([1, 2])


def random_leg(rng):
    charges = rng.integers(0, 2, (rng.integers(1, 7), 2))
    return npc.LegCharge.from_qflat(CHARGES, charges, rng.choice([-1, 1])).bunch()[1]


def random_array(rng, integers, legs, names):
    dtype = rng.choice(["d", "D"])
    x = npc.Array.from_func(
        lambda shape: integers(shape, dtype), legs, dtype, rng.integers(0, 2, 2)
    )
    return x.iset_leg_labels(list(names)).transpose(rng.permutation(len(legs)))


def test_random_arrays(rng, integers):
    blocks = 0
    for _ in range(800):
        summed, left, right = ([random_leg(rng) for _ in range(n)] for n in rng.integers(0, 3, 3))
        if not summed and not (left and right):
            continue
        names = list("st"[: len(summed)])
        a = random_array(rng, integers, summed + left, [*names, *"ab"[: len(left)]])
        legs = [leg.conj() for leg in summed] + right
        b = random_array(rng, integers, legs, [*names, *"bc"[: len(right)]])
        expected = npc.tensordot(a, b, (names, names))
        actual = tenon.tenpy.tensordot(a, b, (names, names))
        if not isinstance(expected, npc.Array):
            assert (actual, actual.dtype) == (expected, expected.dtype)
            continue
        actual.test_sanity()
        assert actual.get_leg_labels() == expected.get_leg_labels()
        assert_array_equal(actual.qtotal, expected.qtotal)
        assert_array_equal(actual.to_ndarray(), expected.to_ndarray(), strict=True)
        assert_array_equal((actual - 2 * expected).to_ndarray(), -expected.to_ndarray())
        blocks += actual.stored_blocks
    assert blocks > 500


def test_the_patch_takes_calls_and_leaves_errors_to_tenpy(rng):
    leg = npc.LegCharge.from_qflat(CHARGES, [[0, 0], [1, 0], [1, 0]])
    x = npc.Array.from_func(rng.random, [leg, leg.conj()])
    product, is_taken = patched(lambda: npc.tensordot(x, x, 1))
    with tenon.patch(), pytest.raises(ValueError, match="incompatible LegCharge"):
        npc.tensordot(x, x, (0, 0))
    assert is_taken
    np.testing.assert_allclose(product.to_ndarray(), x.to_ndarray() @ x.to_ndarray(), 1e-14)
