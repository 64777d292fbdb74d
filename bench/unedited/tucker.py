"""NumPy: a Tucker decomposition by orthogonal iteration, which alternates einsum and SVD."""

import numpy as np

SIDE, RANK, SWEEPS = 64, 8, 40

rng = np.random.default_rng(0)
data = rng.normal(size=(SIDE,) * 4)
factors = [np.eye(SIDE, RANK) for _ in range(4)]
for _sweep in range(SWEEPS):
    for mode in range(4):
        others = [x for i in range(4) if i != mode for x in (factors[i], [i, 4 + i])]
        output = [mode, *(4 + i for i in range(4) if i != mode)]
        reduced = np.einsum(data, [0, 1, 2, 3], *others, output, optimize=True)
        vectors, values, _ = np.linalg.svd(reduced.reshape(SIDE, -1), full_matrices=False)
        factors[mode] = vectors[:, :RANK]
print(np.linalg.norm(values[:RANK]))
