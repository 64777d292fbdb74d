"""The package's functions and classes, which need NumPy."""

# NumPy comes first: under `python -m tenon` its import loads the rest of the package.
import numpy as np  # noqa: F401

from tenon import _core
from tenon._api import hooks
from tenon._api.entries import einsum as einsum
from tenon._api.entries import einsum_sum as einsum_sum
from tenon._api.entries import tensordot as tensordot
from tenon._api.finder import find_path as find_path
from tenon._api.session import Session as Session
from tenon._api.session import default_session as default_session
from tenon._api.session import load_plan as load_plan
from tenon._core import axpby as axpby
from tenon._orders.plan import Plan as Plan

_core.connect(hooks)

version: str = _core.version

einsum_path = default_session().einsum_path
explain = default_session().explain
grouped_einsum = default_session().grouped_einsum
info = default_session().info
materialize = default_session().materialize
norm_squared = default_session().norm_squared
plan = default_session().plan
transpose = default_session().transpose
value_and_grad = default_session().value_and_grad
vdot = default_session().vdot
