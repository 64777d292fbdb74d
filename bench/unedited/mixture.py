"""scikit-learn: a mixture of Gaussians, fitted by expectation maximisation."""

import numpy as np
from sklearn.mixture import GaussianMixture

rng = np.random.default_rng(0)
points = rng.normal(size=(200_000, 16)) + rng.normal(size=(8, 16))[rng.integers(8, size=200_000)]
model = GaussianMixture(8, tol=1e-9, init_params="random_from_data", random_state=0)
print(model.fit(points).score(points))
