"""bench/fit.py, on timings that are made up from known prices."""

import importlib
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("scipy")
pytest.importorskip("tqdm")

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def fit(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("fit")


def test_the_fit_finds_prices_that_choose_well(fit, rng):
    true = np.array([1.0, 8, 0.2, 1])
    features = rng.lognormal(8, 1, (300, 6, 4))
    table = fit.Table([fit.Timed("", x, x @ true / 3e9) for x in features])
    assert table.regrets(np.ones(3)).mean() > 1.1
    assert table.regrets(fit.fit(table, np.ones(3))).mean() < 1.005


def test_a_row_is_added_or_replaced_and_the_others_stay(fit, tmp_path):
    path, before = tmp_path / "prices.inc", (ROOT / "src/plan/model/prices.inc").read_text()
    path.write_text(before)
    for price in (1.5, 2.5):
        fit.write_row(path, "neon", ["window"], np.array([price]))
    text = path.read_text()
    assert text.count("TN_ISA_NEON") == 1
    assert text.endswith("    .window = 2.5,\n},\n")
    assert before[before.index("[TN_ISA_AVX2]") :].partition("},")[0] in text
