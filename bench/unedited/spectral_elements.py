"""opt_einsum: the largest eigenvalue of a stiffness operator on 8,000 elements of degree 5."""

import numpy as np
from opt_einsum import contract

ELEMENTS, NODES, POINTS, STEPS = 8000, 6, 7, 60

rng = np.random.default_rng(0)
value, slope = rng.normal(size=(2, POINTS, NODES))
gradient = [(slope, value, value), (value, slope, value), (value, value, slope)]
weights = rng.random((3, ELEMENTS, POINTS, POINTS, POINTS))
field = rng.normal(size=(ELEMENTS, NODES, NODES, NODES))
for _ in range(STEPS):
    x, y, z = (
        contract("eabc,pa,qb,rc,epqr,pi,qj,rk->eijk", field, *basis, weight, *basis, optimize="dp")
        for basis, weight in zip(gradient, weights, strict=True)
    )
    field = x + y + z
    norm = np.linalg.norm(field)
    field /= norm
print(norm)
