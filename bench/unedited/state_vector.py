"""NumPy: layers of random two-qubit gates on the state of 22 qubits."""

import numpy as np

QUBITS, LAYERS = 22, 12

rng = np.random.default_rng(0)
state = np.zeros((2,) * QUBITS, complex)
state.flat[0] = 1
for layer in range(LAYERS):
    for site in range(layer % 2, QUBITS - 1, 2):
        gate = np.linalg.qr(rng.normal(size=(4, 4)) + 1j * rng.normal(size=(4, 4)))[0]
        state = np.tensordot(gate.reshape(2, 2, 2, 2), state, ([2, 3], [site, site + 1]))
        state = np.moveaxis(state, [0, 1], [site, site + 1])
print(np.linalg.norm(state[0]))
