"""quimb: exact overlaps of random states on a 5x5 lattice."""

import quimb.tensor as qtn

states = [qtn.PEPS.rand(5, 5, bond_dim=4, seed=seed) for seed in range(2)]
print(sum(abs((a.H & b).contract(all)) for a in states for b in states))
