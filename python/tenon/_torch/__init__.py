"""einsum on tensors that PyTorch records, traces or transforms.

The operator in `operators` defines what a call means. `calls` comes down to it, or in plain eager
mode to the one shortcut, `derivatives.record`, which makes the same node without the dispatcher.
"""
