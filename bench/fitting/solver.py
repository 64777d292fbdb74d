"""Finding the prices at which the cheapest candidates are the fastest."""

from collections.abc import Sequence

import numpy as np
from comparisons.case import Array
from scipy import optimize, special

from fitting.candidates import Timed

SHARPNESS = 15
"""A candidate that is dearer by one part in so many is e times less likely to be chosen."""
ACCURACY_WEIGHT = 0.1
"""Estimates must be right too, since workers and fusion go by them."""
PRIOR_WEIGHT = 3e-4
"""A price that the timings say little of stays where it was."""
CALL_SECONDS = 5e-8
"""What any run takes beside its operations."""


class Table:
    """All candidates, padded to as many for each problem."""

    def __init__(self, problems: Sequence[Timed]) -> None:
        shape = len(problems), max(len(x.seconds) for x in problems)
        self.features = np.ones((*shape, problems[0].features.shape[1]))
        self.exists, seconds = np.zeros(shape, bool), np.ones(shape)
        for i, x in enumerate(problems):
            count = len(x.seconds)
            self.features[i, :count], seconds[i, :count] = x.features, x.seconds
            self.exists[i, :count] = True
        self.losses = np.log(seconds / seconds.min(1, keepdims=True))
        self.times = np.log(np.maximum(seconds - CALL_SECONDS, CALL_SECONDS))

    def cycles(self, prices: Array) -> Array:
        return np.where(self.exists, self.features @ np.append(prices, 1), np.inf)

    def regrets(self, prices: Array) -> Array:
        """For each problem: the cheapest candidate's time over the fastest one's."""
        chosen = self.cycles(prices).argmin(1, keepdims=True)
        regrets: Array = np.exp(np.take_along_axis(self.losses, chosen, 1)[:, 0])
        return regrets

    def objective(self, prices: Array) -> tuple[float, Array]:
        """The expected loss of a noisy choice, plus the estimates' error; and its gradient."""
        cycles = self.cycles(prices)
        logs = np.log(cycles)
        chances = special.softmax(-SHARPNESS * logs, 1)
        expected = (chances * self.losses).sum(1, keepdims=True)
        weights = self.exists / self.exists.sum(1, keepdims=True)
        errors = np.where(self.exists, logs - self.times, 0)
        errors -= (weights * errors).sum(1).mean()  # the clock's rate
        value = expected.sum() + ACCURACY_WEIGHT * (weights * errors**2).sum()
        slopes = SHARPNESS * chances * (expected - self.losses)
        slopes += 2 * ACCURACY_WEIGHT * weights * errors
        gradient = np.tensordot(slopes / cycles, self.features, 2)[:-1]
        return float(value / len(cycles)), gradient / len(cycles)


def fit(table: Table, start: Array) -> Array:
    """A price that starts at 0 stays there."""

    def objective(logs: Array) -> tuple[float, Array]:
        prices = start * np.exp(logs)
        value, gradient = table.objective(prices)
        value += PRIOR_WEIGHT * float(logs @ logs)
        return value, gradient * prices + 2 * PRIOR_WEIGHT * logs

    found = optimize.minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B")
    prices: Array = start * np.exp(found.x)
    return prices


def worths(table: Table, prices: Array) -> Array:
    """For each price: how much worse the best fit without it is."""
    without = (fit(table, prices * (1 - unit)) for unit in np.eye(len(prices)))
    best = table.objective(fit(table, prices))[0]
    return np.array([table.objective(x)[0] - best for x in without])
