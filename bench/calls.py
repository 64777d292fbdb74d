#!/usr/bin/env python3
"""The cost of small Python calls, on 4x4 float64 operands.

The first table has each way of calling as a multiple of the plain einsum call, whose plan is
cached. The second has 10,000 plans used in turn as a multiple of ten. If PyTorch is installed,
a third has float32 tensors beside torch.einsum. Everything takes turns in several rounds and gets
its best time, so a slow spell of the machine falls on all alike.
"""

import argparse
import importlib.util
import math
import timeit
from dataclasses import dataclass
from typing import Any

import numpy as np
from comparisons.measure import cpu_name

import tenon

# Timed as statements, since a function around each would add its own cost to all of them.
CALLS = {
    "tenon.einsum": 'tenon.einsum("ij,jk->ik", a, b)',
    "Plan.__call__": "plan(a, b)",
    "tensordot": "tenon.tensordot(a, b, 1)",
    "interleaved form": "tenon.einsum(a, [0, 1], b, [1, 2], [0, 2])",
    'order="C"': 'tenon.einsum("ij,jk->ik", a, b, order="C")',
    "optimize=True": 'tenon.einsum("ij,jk->ik", a, b, optimize=True)',
    "explicit path": 'tenon.einsum("ij,jk->ik", a, b, optimize=["einsum_path", (0, 1)])',
    "dtype=": 'tenon.einsum("ij,jk->ik", a, b, dtype=np.float64)',
    "out=, alpha=, beta=": 'tenon.einsum("ij,jk->ik", a, b, out=out, alpha=2.0, beta=0.5)',
    "float32 with float64": 'tenon.einsum("ij,jk->ik", a32, b)',
    "Session.einsum": 'session.einsum("ij,jk->ik", a, b)',
    "numpy.einsum": 'np.einsum("ij,jk->ik", a, b)',
}
LOOPS = {
    "Plan objects": "for plan in plans: plan(a, b)",
    "tenon.einsum": "for text in subscripts: tenon.einsum(text, a, b)",
}
TENSOR_SUBSCRIPTS = "ij,jk->ik", "ij,jk,kl->il", "ij,ij->ij", "ij->i"
TENSOR_CALLS = (
    "einsum(text, *plain)",
    "einsum(text, *leaves)",
    "grad(einsum(text, *leaves), leaves, ones)",
)
FEW, MANY = 10, 10_000
BATCH = 200  # calls in a sample: enough to hide the clock, and few enough to miss interruptions
SAMPLES = 5  # of a batch in each round
FIRST_LABEL = 0x4E00  # the start of over 20,000 letters that all take three bytes in UTF-8


@dataclass
class Job:
    timer: timeit.Timer
    executions: int  # of the statement in one sample
    calls: int  # in one sample
    samples: int  # in one round
    seconds: float = math.inf  # the best so far, for one call

    def take_turn(self) -> None:
        self.timer.timeit(1)  # other jobs may have pushed its plans out of the cache
        best = min(self.timer.repeat(self.samples, self.executions))
        self.seconds = min(self.seconds, best / self.calls)


def make_variables() -> dict[str, Any]:
    a, b, out = np.random.default_rng(0).standard_normal((3, 4, 4))
    return {
        "np": np,
        "tenon": tenon,
        "a": a,
        "b": b,
        "out": out,
        "a32": a.astype(np.float32),
        "plan": tenon.plan("ij,jk->ik", a, b),
        "session": tenon.Session(),
    }


def loop_jobs(count: int, variables: dict[str, Any]) -> dict[str, Job]:
    """Loops of MANY calls that go round `count` distinct subscripts."""
    subscripts = ["ij,jk->ik".replace("j", chr(FIRST_LABEL + i)) for i in range(count)]
    plans = [tenon.plan(text, variables["a"], variables["b"]) for text in subscripts]
    laps = MANY // count
    scope = {**variables, "subscripts": subscripts * laps, "plans": plans * laps}
    return {
        name: Job(timeit.Timer(loop, globals=scope), executions=1, calls=MANY, samples=1)
        for name, loop in LOOPS.items()
    }


def print_tables(calls: dict[str, Job], few: dict[str, Job], many: dict[str, Job]) -> None:
    print(f"\n{'call':22}{'ns':>9}{'ratio':>9}")
    for name, job in calls.items():
        print(
            f"{name:22}{job.seconds * 1e9:9.0f}{job.seconds / calls['tenon.einsum'].seconds:9.2f}"
        )
    print(f"\n{'plans in turn, ns':22}{FEW:9,}{MANY:9,}{'ratio':>9}")
    for name in LOOPS:
        of_few, of_many = few[name].seconds, many[name].seconds
        print(f"{name:22}{of_few * 1e9:9.0f}{of_many * 1e9:9.0f}{of_many / of_few:9.2f}")


def compare_with_torch(rounds: int) -> None:
    torch = importlib.import_module("torch")
    print(f"\n{'tensors, us':22}{'no gradient':>18}{'recorded':>18}{'and backward':>18}")
    print(f"{'':22}" + f"{'torch':>9}{'tenon':>9}" * 3)
    for text in TENSOR_SUBSCRIPTS:
        plain = [torch.ones(4, 4) for _ in text.split(",")]
        leaves = [x.clone().requires_grad_() for x in plain]
        scope = {"text": text, "plain": plain, "leaves": leaves, "grad": torch.autograd.grad}
        scope["ones"] = torch.ones_like(torch.einsum(text, *plain))
        jobs = [
            Job(timeit.Timer(call, globals=scope | {"einsum": einsum}), BATCH, BATCH, SAMPLES)
            for call in TENSOR_CALLS
            for einsum in (torch.einsum, tenon.einsum)
        ]
        for job in jobs * rounds:
            job.take_turn()
        print(f"{text:22}" + "".join(f"{job.seconds * 1e6:9.1f}" for job in jobs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="(default: %(default)s)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    print(f"{cpu_name()}; tenon {tenon.__version__}, numpy {np.__version__}", flush=True)

    variables = make_variables()
    calls = {
        name: Job(timeit.Timer(call, globals=variables), BATCH, BATCH, SAMPLES)
        for name, call in CALLS.items()
    }
    few, many = loop_jobs(FEW, variables), loop_jobs(MANY, variables)
    for _ in range(rounds):
        for job in (*calls.values(), *few.values(), *many.values()):
            job.take_turn()
    print_tables(calls, few, many)
    if importlib.util.find_spec("torch"):
        compare_with_torch(rounds)


if __name__ == "__main__":
    main()
