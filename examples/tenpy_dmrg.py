#!/usr/bin/env python3
"""TeNPy's DMRG on a Heisenberg chain, as it is and with Tenon behind its tensordot."""

import argparse
import sys
import time

from tenpy import MPS, SpinChain
from tenpy.algorithms.dmrg import TwoSiteDMRGEngine

import tenon


def ground_state(sites: int, bond: int) -> tuple[float, int, float]:
    """The energy, the largest bond dimension, and the seconds from start to end."""
    start = time.perf_counter()
    model = SpinChain({"L": sites, "S": 0.5, "conserve": "Sz", "bc_MPS": "finite"})
    state = MPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    options = {
        "trunc_params": {"chi_max": bond, "svd_min": 1e-14},
        "min_sweeps": 7,
        "max_sweeps": 7,
    }
    energy, state = TwoSiteDMRGEngine(state, model, options).run()
    return energy, max(state.chi), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=48)
    parser.add_argument("--bond", type=int, default=400)
    options = parser.parse_args()
    alone = ground_state(options.sites, options.bond)
    with tenon.patch():
        patched = ground_state(options.sites, options.bond)
    for name, (energy, bond, seconds) in (("TeNPy", alone), ("with Tenon", patched)):
        print(f"{name:11} energy {energy:.13f}  bond dimension {bond}  {seconds:.1f} s")
    print(f"{alone[2] / patched[2]:.2f} times as fast")
    if abs(alone[0] - patched[0]) > 1e-10:
        sys.exit("The energies differ.")


if __name__ == "__main__":
    main()
