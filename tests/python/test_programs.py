"""The examples at a small size, and the benchmark of whole programs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(path, *words):
    return subprocess.run([sys.executable, ROOT / path, *words], capture_output=True, text=True)


def test_dmrg_finds_the_ground_state_both_ways():
    done = run("examples/tenpy_dmrg.py", "--sites", "8")
    assert (done.returncode, done.stdout.count("energy -3.37493259868")) == (0, 2), done.stderr


def test_the_spin_glass_agrees_with_itself():
    done = run("examples/spin_glass.py")
    assert (done.returncode, done.stdout.count("Z = 1.386681e668")) == (0, 1), done.stderr


def test_training_ends_at_one_loss():
    pytest.importorskip("torch")
    done = run("examples/pytorch_training.py", "--steps", "2", "--backend", "aot_eager")
    losses = [float(x) for x in re.findall(r"loss (\S+)", done.stdout)]
    assert done.returncode == 0, done.stderr
    assert losses == pytest.approx(losses[:1] * 4, rel=1e-4)


@pytest.mark.parametrize(("value", "status"), [("7", 0), ("int('tenon' in sys.modules)", 1)])
def test_the_benchmark_checks_each_programs_value(tmp_path, value, status):
    (tmp_path / "program.py").write_text(f"import sys\nprint({value})")
    done = run("bench/programs.py", tmp_path / "program.py")
    assert (done.returncode, "geomean" in done.stdout) == (status, not status)
    assert ("gives 1.0 with Tenon, and 0.0 without" in done.stderr) == bool(status)
