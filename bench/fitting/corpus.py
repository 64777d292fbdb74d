"""The seeded problems that prices are fitted on: one to three inputs, in four dtypes."""

import dataclasses
import functools
import itertools
import math
import random
from collections.abc import Iterator

from comparisons.case import Case
from comparisons.sweep import MOST_LABELS, draw_extents, draw_problem

LEAST_WORK, MOST_WORK = 50, 4e8
MOST_ELEMENTS = 6 * 2**20
UNARY_SHARE, CHAIN_SHARE = 0.2, 0.4
"""Of the problems that are small enough; of those with one input."""


def _as_in_the_sweep(rng: random.Random, work: float) -> list[int]:
    return draw_extents(rng, rng.randint(1, MOST_LABELS), work)


def _one_long(rng: random.Random, work: float) -> list[int]:
    """As in a batch of tiny tensors."""
    short = [rng.choice((2, 3, 3, 4, 4, 5, 6, 8, 16)) for _ in range(rng.randint(1, 4))]
    return [max(2, round(work / math.prod(short))), *short]


def _all_alike(rng: random.Random, work: float) -> list[int]:
    """As in chemistry, or with many labels, in a quantum circuit."""
    count = rng.choice((3, 4, 5, 5, 6, 6, 7, 10, 14))
    return [max(2, round(work ** (1 / count) * rng.uniform(0.6, 1.5))) for _ in range(count)]


def _powers_of_two(rng: random.Random, work: float) -> list[int]:
    """As in neural networks. Their strides make set conflicts."""
    shares = [rng.expovariate(1) + 0.3 for _ in range(rng.randint(2, 6))]
    return [2 ** max(1, round(math.log2(work) * x / sum(shares))) for x in shares]


def _with_batch_first(case: Case) -> Case:
    def moved(labels: str) -> str:
        return "".join(sorted(labels, key=lambda x: x != "a"))

    return dataclasses.replace(
        case, inputs=tuple(map(moved, case.inputs)), output=moved(case.output)
    )


def _as_elementwise_chain(case: Case, rng: random.Random) -> Case:
    """Three factors over the labels of the one that it has, each in some order."""
    labels = case.inputs[0]
    drawn = ("".join(rng.sample(labels, rng.randint(1, len(labels)))) for _ in range(2))
    return dataclasses.replace(case, inputs=(labels, *drawn), output=labels, steps=())


def draw_cases(seed: int) -> Iterator[Case]:
    for number in itertools.count(1):
        rng = random.Random(f"fit-{seed}-{number}")
        family = rng.choice(
            (_as_in_the_sweep, _as_in_the_sweep, _one_long, _all_alike, _powers_of_two)
        )
        most = 2 * MOST_ELEMENTS if family is _one_long else MOST_WORK
        work = LEAST_WORK * (most / LEAST_WORK) ** rng.random()
        inputs = 1 if rng.random() < UNARY_SHARE and work < MOST_ELEMENTS else 2
        case = draw_problem(rng, functools.partial(family, rng, work), inputs, MOST_ELEMENTS)
        case = _with_batch_first(case) if family is _one_long and rng.random() < 0.6 else case
        if inputs == 1 and rng.random() < CHAIN_SHARE:
            case = _as_elementwise_chain(case, rng)
        yield dataclasses.replace(case, name=f"fit-{seed}-{number} {case.equation}")
