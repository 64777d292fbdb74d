"""einops: the forward pass of an MLP-Mixer, in NumPy."""

import numpy as np
from einops import rearrange, reduce

rng = np.random.default_rng(0)
x = rearrange(rng.random((96, 224, 224, 3)), "b (h p) (w q) c -> b (h w) (p q c)", p=8, q=8)
for _ in range(16):
    for _ in range(2):  # the tokens, and then the channels
        x = rearrange(x, "b m n -> b n m")
        width = x.shape[-1]
        down, up = rng.normal(0, width**-0.5, (2, width, 64))
        centred = x - reduce(x, "b m n -> b m 1", "mean")
        x = x + np.maximum(centred @ down, 0) @ up.T / 2
print(np.abs(x).mean())
