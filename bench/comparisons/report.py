"""The results of bench/compare.py: as a summary, a chart and CSV."""

import csv
import statistics
from dataclasses import dataclass
from pathlib import Path

from comparisons.case import Case

PEERS = ("numpy", "torch", "pytblis", "jax")


@dataclass
class Row:
    case: Case
    seconds: dict[str, float]
    fault: str

    @property
    def best_peer(self) -> str:
        return min((peer for peer in PEERS if peer in self.seconds), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.best_peer] / self.seconds["tenon"]


def by_suite(rows: list[Row]) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {}
    for row in rows:
        ratios.setdefault(row.case.suite, []).append(row.ratio)
    return ratios


def summarize(rows: list[Row]) -> None:
    counts = f"{'under 1':>9}{'0.8':>5}{'0.5':>5}"
    print(f"\n{'suite':12}{'cases':>6}{'geomean':>9}{'worst':>7}{'best':>7}{counts}")
    for suite, ratios in {**by_suite(rows), "all": [row.ratio for row in rows]}.items():
        mean = statistics.geometric_mean(ratios)
        losses = "".join(f"{sum(ratio < bar for ratio in ratios):5}" for bar in (1, 0.8, 0.5))
        print(
            f"{suite:12}{len(ratios):6}{mean:9.2f}{min(ratios):7.2f}{max(ratios):7.1f}    {losses}"
        )
    for row in sorted(rows, key=lambda row: row.ratio):
        if row.ratio < 1:
            print(f"behind {row.best_peer}: {row.ratio:.2f} {row.case.name} {row.case.dtype}")


def draw(rows: list[Row], caption: str, path: Path) -> None:
    from matplotlib.figure import Figure

    suites = by_suite(rows)
    figure = Figure(figsize=(8, 1.4 + 0.42 * len(suites)), layout="constrained")
    axes = figure.subplots()
    for y, ratios in enumerate(suites.values()):
        spread = [y + (i * 0.618 % 1 - 0.5) * 0.45 for i in range(len(ratios))]
        colors = ["#1f6fb2" if ratio >= 1 else "#c0392b" for ratio in ratios]
        axes.scatter(ratios, spread, s=14, c=colors, alpha=0.6, linewidths=0)
        axes.vlines(statistics.geometric_mean(ratios), y - 0.35, y + 0.35, color="black", lw=2)
    names = [f"{suite}  {statistics.geometric_mean(r):.1f}x" for suite, r in suites.items()]
    axes.set_yticks(range(len(suites)), names)
    axes.invert_yaxis()
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="gray", lw=1)
    axes.set_xlabel("Tenon's speed over the fastest peer's; a dot is a case, a bar the geomean")
    axes.set_title(caption, fontsize=9, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def write_csv(rows: list[Row], names: list[str], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["suite", "name", "equation", "dtype", "ratio", *names])
        for row in rows:
            case, times = row.case, [row.seconds.get(name, "") for name in names]
            writer.writerow([case.suite, case.name, case.equation, case.dtype, row.ratio, *times])
