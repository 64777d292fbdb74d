"""The package's functions and classes, which need NumPy."""

# _numpy is imported now, so that it finds numpy.einsum before a program can replace it.
from tenon import _core, _numpy, blocks  # noqa: F401
from tenon._core import axpby as axpby
from tenon._entries import einsum as einsum
from tenon._entries import tensordot as tensordot
from tenon._finder import find_path as find_path
from tenon._plan import Plan as Plan
from tenon._session import Session as Session
from tenon._session import default_session as default_session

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
