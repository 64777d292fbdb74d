"""Cirq: how much of a GHZ state of 10 qubits is left after rotations with amplitude damping."""

import cirq
import numpy as np

qubits = cirq.LineQubit.range(10)
circuit = cirq.Circuit(cirq.H(qubits[0]), map(cirq.CNOT, qubits, qubits[1:]))
for step in range(8):
    circuit += cirq.rx(0.02 * step).on_each(qubits)
    circuit += cirq.amplitude_damp(0.01).on_each(qubits)
simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
state = simulator.simulate(circuit).final_density_matrix
print(state[:: len(state) - 1, :: len(state) - 1].sum().real / 2)
