"""PyTorch: fitting a 1024x1024 layer that is stored as a train of three cores."""

import torch

BATCH, RANK, STEPS = 256, 12, 150

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
shapes = (8, 8, RANK), (RANK, 16, 16, RANK), (RANK, 8, 8)
cores = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
x = torch.randn(BATCH, 8, 16, 8)
for _ in range(STEPS):
    loss = (torch.einsum("nabc,air,rbjs,sck->nijk", x, *cores) - x).square().mean()
    with torch.no_grad():
        for core, gradient in zip(cores, torch.autograd.grad(loss, cores), strict=True):
            core -= gradient
print(loss.item())
