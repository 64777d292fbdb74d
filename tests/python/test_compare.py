"""How bench/compare.py chooses its cases."""

import argparse
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.skipif(
    not (ROOT / "build/bin/tenon-bench").exists(), reason="tenon-bench is not built"
)


@pytest.fixture
def names(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    compare = importlib.import_module("compare")
    parser = argparse.ArgumentParser()
    compare.add_case_options(parser, compare.SUITES)
    return lambda *words: [case.name for case in compare.list_cases(parser.parse_args(words))]


def test_a_match_in_one_suite_is_enough(names):
    assert names("--match", "apply-metric") == ["apply-metric"]


def test_no_match_in_any_suite_is_an_error(names):
    with pytest.raises(SystemExit, match="no case matches 'no-such-case'"):
        names("--match", "no-such-case")


def test_the_sweep_is_seeded_and_has_views_chains_and_every_dtype(names):
    assert names("sweep", "--seed", "2") == names("sweep", "--seed", "2") != names("sweep")
    draw_case = importlib.import_module("comparisons.sweep").draw_case
    cases = [draw_case(1, number) for number in range(200)]
    assert len({case.dtype for case in cases}) == 4
    assert {len(case.inputs) for case in cases} == {2, 3, 4}
    assert {step for case in cases for steps in case.steps for step in steps} == {-1, 0, 1, 2, 3}
