"""An order as a picture: the operands in a row, and each step above its two factors."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from tenon._orders.paths import factors_of
from tenon._types import Path

_MARGIN, _SPACING, _MOST_WIDTH, _MOST_HEIGHT = 36, 64, 960, 480
_LABELLED = _MOST_WIDTH // _SPACING  # operands; beyond, only the costliest steps get a text


def _places(factors: list[tuple[int, ...]]) -> list[tuple[float, int]]:
    """The column and the level of each tensor, so that no lines cross."""
    count = len(factors) + 1
    places, stack, column = [(0.0, 0)] * count, [2 * count - 2], 0
    while stack:
        if (node := stack.pop()) < count:
            places[node], column = (column, 0), column + 1
        else:
            stack += factors[node - count][::-1]
    for x, y in factors:
        places.append(((places[x][0] + places[y][0]) / 2, max(places[x][1], places[y][1]) + 1))
    return places


def _add(parent: Element, tag: str, text: str | None = None, **attributes: float | str) -> Element:
    values = {
        k.replace("_", "-"): v if isinstance(v, str) else f"{v:.5g}" for k, v in attributes.items()
    }
    element = SubElement(parent, tag, values)
    element.text = text
    return element


def draw(terms: Sequence[str], path: Path, steps: Sequence[tuple[float, ...]], caption: str) -> str:
    """SVG. `steps` has each step's cost and the elements that it writes."""
    factors, count = factors_of(path), len(terms)
    places = _places(factors)
    across = min(_SPACING, _MOST_WIDTH / count)
    up = min(_SPACING / 2, _MOST_HEIGHT / max(places[-1][1], 1))
    width = max(across * (count - 1), 7 * len(caption)) + 2 * _MARGIN
    height = up * places[-1][1] + 2.5 * _MARGIN
    points = [
        (_MARGIN + across * column, height - _MARGIN - up * level) for column, level in places
    ]
    svg = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", width=f"{width:.0f}", height=f"{height:.0f}"
    )
    _add(svg, "rect", width="100%", height="100%", fill="white")
    lines = _add(svg, "g", fill="none", stroke="gray", stroke_width=min(1, across / 3))
    marks = _add(svg, "g", font_family="sans-serif", font_size=12, text_anchor="middle")
    _add(marks, "text", caption, x=_MARGIN, y=_MARGIN / 2, text_anchor="start")
    for number, (term, (x, y)) in enumerate(zip(terms, points, strict=False)):
        _add(
            _add(marks, "circle", cx=x, cy=y, r=min(3, across / 2)),
            "title",
            f"operand {number}: {term}",
        )
        if count <= _LABELLED:
            _add(marks, "text", term, x=x, y=y + 18)
    total = sum(cost for cost, _ in steps) or 1
    for number, (pair, (cost, elements), (x, y)) in enumerate(
        zip(factors, steps, points[count:], strict=True)
    ):
        (x0, y0), (x1, y1) = (points[factor] for factor in pair)
        _add(lines, "path", d=f"M{x0:.1f} {y0:.1f}V{y:.1f}H{x1:.1f}V{y1:.1f}")
        radius = min(2, across / 2) + 12 * math.sqrt(cost / total)
        mark = _add(marks, "circle", cx=x, cy=y, r=radius, fill="orangered", fill_opacity=0.7)
        _add(
            mark,
            "title",
            f"step {number}: cost {cost:.3g} ({cost / total:.1%}), writes {elements:.3g} elements",
        )
        if count <= _LABELLED or cost > total / 10:
            _add(marks, "text", f"{cost:.3g}", x=x + radius + 2, y=y - 4, text_anchor="start")
    return tostring(svg, encoding="unicode")
