"""JAX's tests get a process of their own, since its threads make it warn of every later fork."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_suite_for_jax_passes():
    pytest.importorskip("jaxlib")
    suite = Path(__file__).parents[1] / "jax"
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", suite
    run = subprocess.run(command, env=os.environ | devices, capture_output=True, text=True)
    assert run.returncode == 0, f"JAX {importlib.metadata.version('jax')}\n{run.stdout}{run.stderr}"
