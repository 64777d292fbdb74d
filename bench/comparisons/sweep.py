"""The sweep: seeded random pairs and short chains, with views and all four dtypes.

It looks for shapes that lose. So beside plain labels it draws what engines tend to overlook: labels
that one input alone sums, axes of 2 to 5, powers of two, and stepped, reversed and broadcast views.
"""

import math
import random
import string
from collections.abc import Callable
from dataclasses import replace

from comparisons.case import DTYPES, Case

LEAST_WORK, MOST_WORK = 1e2, 1e8  # the product of all extents; log-uniform
MOST_ELEMENTS = 2**21  # in one tensor
MOST_LABELS = 6
CHAIN_SHARE, VIEW_SHARE = 0.2, 0.25


def draw_extents(rng: random.Random, count: int, work: float) -> list[int]:
    """All but one may be short. The others share the work out at random."""
    extents = [rng.randint(2, 5) for _ in range(count - 1) if rng.random() < 0.4]
    weights = [0.1 + rng.expovariate(1) for _ in range(count - len(extents))]
    left = max(1, work / math.prod(extents))
    for weight in weights:
        extent = max(2, left ** (weight / sum(weights)))
        extents.append(2 ** round(math.log2(extent)) if rng.random() < 0.3 else round(extent))
    rng.shuffle(extents)
    return extents


def draw_holders(rng: random.Random, inputs: int) -> list[int]:
    """The tensors that have a label. The output is number `inputs`."""
    if rng.random() < (0.08 if inputs > 1 else 0.3):
        return [rng.randrange(inputs)]
    if inputs == 1:
        return [0, 1]
    return rng.sample(range(inputs + 1), rng.randint(3, inputs + 1) if rng.random() < 0.3 else 2)


def draw_steps(rng: random.Random, labels: str) -> tuple[int, ...]:
    return tuple(rng.choice((2, 2, 3, -1, 0)) if rng.random() < 0.3 else 1 for _ in labels)


def draw_problem(
    rng: random.Random, draw_sizes: Callable[[], list[int]], inputs: int, most_elements: int
) -> Case:
    while True:
        extents = dict(zip(string.ascii_lowercase, draw_sizes(), strict=False))
        holders = {label: draw_holders(rng, inputs) for label in extents}
        held = [[label for label in extents if i in holders[label]] for i in range(inputs + 1)]
        *terms, output = ("".join(rng.sample(labels, len(labels))) for labels in held)
        largest = max(math.prod(extents[label] for label in labels) for labels in held)
        if all(terms) and largest <= most_elements:
            break
    views = rng.random() < VIEW_SHARE
    return Case(
        suite="chains" if inputs > 2 else "pairs",
        name="",
        inputs=tuple(terms),
        output=output,
        extents=extents,
        dtype=rng.choice(list(DTYPES.values())),
        steps=tuple(draw_steps(rng, labels) for labels in terms) if views else (),
    )


def draw_case(seed: int, number: int) -> Case:
    rng = random.Random(f"{seed}-{number}")
    work = LEAST_WORK * (MOST_WORK / LEAST_WORK) ** rng.random()
    inputs = rng.randint(3, 4) if rng.random() < CHAIN_SHARE else 2
    case = draw_problem(
        rng, lambda: draw_extents(rng, rng.randint(1, MOST_LABELS), work), inputs, MOST_ELEMENTS
    )
    if inputs > 2:
        import tenon

        case = replace(case, path=tuple(tenon.find_path(case.inputs, case.output, case.extents)))
    return replace(case, name=f"sweep-{seed}-{number} {case.equation}")
