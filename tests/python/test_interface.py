"""The names and arguments that released programs use. Lines are added here, and never changed."""

import dataclasses
import inspect
import pkgutil

import pytest

import tenon

METHODS = {
    "axpby": "alpha, x, beta, y",
    "einsum": "*operands, out=None, dtype=None, order='K', casting='safe', optimize=False, "
    "alpha=1, beta=0",
    "explain": "*operands, dtype=None, optimize=False",
    "info": "",
    "materialize": "a",
    "norm_squared": "a",
    "plan": "*operands, dtype=None, optimize=False",
    "tensordot": "a, b, axes=2",
    "transpose": "a, axes=None",
    "vdot": "a, b",
}
RELEASED = {
    **{f"tenon:{name}": arguments for name, arguments in METHODS.items()},
    **{f"tenon:Session.{name}": f"self, {arguments}" for name, arguments in METHODS.items()},
    "tenon:default_session": "",
    "tenon:Session": "threads=None, pool_limit=None, memory_limit=None, bind=None, isa=None, "
    "engine=None, verbose=None",
    "tenon:Session.stats": "self",
    "tenon:Session.trim": "self",
    "tenon:Plan.__call__": "self, *operands, out=None, alpha=1, beta=0",
    "tenon:find_path": "inputs, output, size_dict, memory_limit=None, effort='auto'",
    "tenon:einsum_path": "*operands, optimize='greedy', effort='auto'",
    "tenon:Plan.svg": "self",
    "tenon:value_and_grad": "*operands, argnums=None, cotangent=None, optimize=False, "
    "effort='auto'",
    "tenon:grouped_einsum": "subscripts, *operands, out=None, alpha=1, beta=0",
    "tenon:einsum_sum": "terms, out=None, beta=0",
    "tenon:Session.einsum_sum": "self, terms, out=None, beta=0",
    "tenon.blocks:einsum": "subscripts, *operands, session=None",
    "tenon.tenpy:tensordot": "a, b, axes=2",
    "tenon:patch": "",
    "tenon:load_plan": "file, *constants",
    "tenon:Session.load_plan": "self, file, *constants",
    "tenon:Plan.save": "self, file",
    "tenon.dask:contract": "plan, *operands, tasks=None, threads=None, strip_exponent=None",
    "tenon.dask:einsum": "*operands, dtype=None, optimize=False, split_every=None, threads=None",
    "tenon.onnxruntime:library_path": "",
    "tenon.onnxruntime:session": "model, sess_options=None, ops=None, threads=None, "
    "pool_limit=None",
}


@pytest.mark.parametrize("name", RELEASED)
def test_released_arguments_come_first_and_new_ones_are_optional(name):
    released = [text for text in RELEASED[name].split(", ") if text]
    parameters = list(inspect.signature(pkgutil.resolve_name(name)).parameters.values())
    assert [str(p.replace(annotation=p.empty)) for p in parameters[: len(released)]] == released
    assert all(p.default is not p.empty for p in parameters[len(released) :])


def test_released_fields_and_keys_remain():
    fields = {field.name for field in dataclasses.fields(tenon.Plan)}
    assert fields >= {"subscripts", "shapes", "shape", "dtype", "path"}
    assert fields >= {"flops", "peak_bytes", "engine"}
    info, stats = tenon.info().keys(), tenon.Session().stats().keys()
    assert info >= {"version", "threads", "isa", "engine", "blas", "pool_limit", "memory_limit"}
    assert stats >= {"bytes_in_use", "bytes_idle", "bytes_peak", "materializations"}
    assert stats >= {"pool_hits", "pool_misses", "plan_hits", "plan_misses"}
