"""Generated networks, each as subscripts and shapes."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np
import opt_einsum
from numpy.typing import NDArray

Network = tuple[str, list[tuple[int, ...]]]


def network(
    terms: Sequence[Sequence[Hashable]],
    output: Sequence[Hashable],
    bond: int,
    others: dict[Hashable, int] | None = None,
) -> Network:
    """Each label has the extent `bond`, unless `others` has one for it."""
    labels = dict.fromkeys(itertools.chain(*terms))
    names = {label: opt_einsum.get_symbol(i) for i, label in enumerate(labels)}
    *inputs, result = ("".join(names[x] for x in term) for term in (*terms, output))
    shapes = [tuple((others or {}).get(x, bond) for x in term) for term in terms]
    return f"{','.join(inputs)}->{result}", shapes


def _bonds(sides: Sequence[int], layer: int = 0) -> list[list[Hashable]]:
    """For each site of an open lattice, the labels that it shares with its neighbours."""
    return [
        [
            (layer, axis, *site[:axis], start, *site[axis + 1 :])
            for axis, side in enumerate(sides)
            for start in (site[axis] - 1, site[axis])
            if 0 <= start < side - 1
        ]
        for site in itertools.product(*map(range, sides))
    ]


def lattice(sides: Sequence[int], bond: int) -> Network:
    return network(_bonds(sides), [], bond)


def norm(sides: Sequence[int], bond: int, physical: int = 2) -> Network:
    """Of a state on a lattice: an MPS in one dimension, and a PEPS in two."""
    terms = [[*term, site] for layer in (0, 1) for site, term in enumerate(_bonds(sides, layer))]
    return network(terms, [], bond, dict.fromkeys(range(len(terms) // 2), physical))


def circuit(qubits: int, gates: int, seed: int, closed: bool = False) -> Network:
    """The state after two-qubit gates on random pairs, or one amplitude of it."""
    rng, wires = np.random.default_rng(seed), list(range(qubits))
    terms = [[wire] for wire in wires]
    for label in range(qubits, qubits + 2 * gates, 2):
        i, j = rng.choice(qubits, 2, replace=False)
        terms.append([label, label + 1, wires[i], wires[j]])
        wires[i], wires[j] = label, label + 1
    return network(terms + [[wire] for wire in wires if closed], [] if closed else wires, 2)


def regular_graph(count: int, degree: int, bond: int, seed: int) -> Network:
    """A random one, in which no tensor is its own neighbour."""
    rng = np.random.default_rng(seed)
    while True:
        terms = (rng.permutation(count * degree) // 2).reshape(count, degree).tolist()
        if all(len(set(term)) == degree for term in terms):
            return network(terms, [], bond)


def operands_for(shapes: Sequence[tuple[int, ...]], seed: int) -> list[NDArray[np.float64]]:
    """Positive, and scaled so that a closed network's value is about 1."""
    rng = np.random.default_rng(seed)
    return [rng.uniform(0, 2 / np.sqrt(np.prod(shape)), shape) for shape in shapes]
