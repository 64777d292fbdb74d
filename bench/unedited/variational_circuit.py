"""Qiskit: the energy of an Ising chain of 21 spins, in a variational circuit's state."""

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp, Statevector

SPINS = 21
circuit = efficient_su2(SPINS, reps=5)
angles = np.random.default_rng(0).uniform(0, 1, circuit.num_parameters)
bonds = [("ZZ", [i, i + 1], -1.0) for i in range(SPINS - 1)]
fields = [("X", [i], -0.7) for i in range(SPINS)]
hamiltonian = SparsePauliOp.from_sparse_list(bonds + fields, SPINS)
print(Statevector(circuit.assign_parameters(angles)).expectation_value(hamiltonian).real)
