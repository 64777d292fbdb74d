"""TensorLy: non-negative factors of a tensor with four axes, by multiplicative updates."""

import numpy as np
import tensorly
from tensorly.decomposition import non_negative_parafac

rng = np.random.default_rng(0)
data = tensorly.cp_to_tensor((None, [rng.random((n, 12)) for n in (70, 60, 50, 64)]))
model = non_negative_parafac(data, 12, n_iter_max=40, init="random", random_state=0, tol=0)
print(tensorly.norm(data - tensorly.cp_to_tensor(model)))
