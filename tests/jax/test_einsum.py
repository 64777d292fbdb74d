"""tenon.einsum on JAX's arrays, and JAX's own under the patch. It needs two CPU devices."""

import functools

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import _core
from tenon._jax import lowering, primitive

jax.config.update("jax_enable_x64", True)

product = functools.partial(tenon.einsum, "ij,jk->ik")


@pytest.fixture(autouse=True)
def _any_size(monkeypatch):
    monkeypatch.setattr(primitive, "LEAST_COST", 0)


def whole(*shape, dtype="f8"):
    return jnp.asarray(np.random.default_rng(shape).integers(-3, 4, shape), dtype)


def calls(function, *operands):
    return jax.jit(lambda *x: function(*x)).lower(*operands).as_text().count("@tenon_einsum(")


def random_equation(seed):
    """With ellipses, diagonals, axes that broadcast, and labels that one operand sums."""
    rng = np.random.default_rng(seed)
    extents = dict(zip("abcd", rng.integers(2, 4, 4), strict=True))
    terms = ["".join(rng.choice(list(extents), rng.integers(1, 4))) for _ in range(seed % 4 + 1)]
    used = rng.permutation(sorted(set("".join(terms))))
    dots = [[(), (2,), (1, 2), (3, 1)][i] for i in rng.integers(4, size=len(terms))]
    shapes = [(*x, *map(extents.get, term)) for x, term in zip(dots, terms, strict=True)]
    operands = [rng.standard_normal((*shape, 2)).view(complex)[..., 0] for shape in shapes]
    operands = [
        x if seed % 3 == 0 or (seed % 3, i) == (1, 1) else x.real for i, x in enumerate(operands)
    ]
    subscripts = ",".join("..." * bool(x) + term for x, term in zip(dots, terms, strict=True))
    return f"{subscripts}->...{''.join(used[: rng.integers(3)])}", operands


@pytest.mark.parametrize("seed", range(12))
def test_random_equations_have_right_derivatives_to_second_order(seed):
    subscripts, operands = random_equation(seed)
    arrays = tuple(map(jnp.asarray, operands))
    function = jax.jit(functools.partial(tenon.einsum, subscripts))
    assert calls(function, *arrays)
    assert_allclose(function(*arrays), np.einsum(subscripts, *operands), atol=1e-12)
    check_grads(function, arrays, order=2)


@pytest.mark.parametrize("dtype", [*lowering.DTYPES, "int32", "bool"])
def test_an_eager_call_returns_what_jax_does(dtype):
    a, b = whole(5, 4, dtype=dtype), whole(4, 3, dtype=dtype)
    for got in (product(a, b), tenon.tensordot(a, np.asarray(b), 1)):
        assert isinstance(got, jax.Array)
        assert got.dtype == a.dtype
        assert_array_equal(got, jnp.tensordot(a, b, 1))


def test_a_large_product_is_shared_among_threads_and_keeps_its_bits():
    a = np.random.default_rng(0).standard_normal((700, 700))
    assert_array_equal(jax.jit(product)(a, a), product(a, a))


def test_the_keywords():
    a = whole(4, 4, dtype="f4")
    assert product(a, a, dtype="f8", alpha=2).dtype == np.float64
    assert_array_equal(jax.grad(lambda x: product(a, a, alpha=x).sum())(1.0), (a @ a).sum())
    assert tenon.einsum("i,i->i", jnp.full(3, 2.0), jnp.full(3, 2.0)).weak_type
    assert tenon.einsum("ij,->ij", a, 2.0).dtype == np.float32
    assert_array_equal(tenon.einsum("ij,jk,kl", a, a, a, optimize=[(1, 2), (0, 1)]), a @ a @ a)
    assert_array_equal(tenon.plan("ij,jk", a, a)(a, a), a @ a)
    assert_array_equal(tenon.einsum_sum([(2, "ij->ji", a)]), 2 * a.T)
    assert_array_equal(product(a, a, out=np.ones((4, 4), "f4"), beta=1), a @ a + 1)
    with jax.disable_jit():
        assert_array_equal(product(a, a), a @ a)


def test_mistakes_are_told_as_the_call_is_traced():
    a = whole(4, 3)
    with pytest.raises(ValueError, match="label 'j' has extent 3"):
        jax.jit(product).trace(a, a)
    with pytest.raises(ValueError, match="differ on the summed axes"):
        tenon.tensordot(a, a[:1], 1)
    with pytest.raises(TypeError, match="no out"):
        product(a, a.T, out=a @ a.T)
    with pytest.raises(TypeError, match="cannot cast"):
        product(a, a.T, dtype="f4")


@pytest.mark.parametrize("axes", [(0, None), (None, 1), (2, 0)])
def test_vmap(axes):
    a, b = (whole(*[3] * (2 if axis is None else 3)) for axis in axes)
    assert_array_equal(jax.vmap(product, axes)(a, b), jax.vmap(jnp.matmul, axes)(a, b))


def test_scan_and_its_gradient():
    def chain(multiply, x):
        return jax.lax.scan(lambda y, w: (multiply(y, w), None), x[0], x)[0].sum()

    got, right = (jax.grad(chain, 1)(f, whole(4, 3, 3)) for f in (product, jnp.matmul))
    assert_array_equal(got, right)


def test_a_network_can_be_transposed():
    a = whole(3, 3)
    transposed = jax.linear_transpose(lambda x: tenon.einsum("ij,jk,kl->i", a, x, a), a)
    assert_array_equal(transposed(a[0])[0], np.einsum("ij,i,kl->jk", a, a[0], a))


def test_shard_map_and_sharded_arrays():
    mesh = Mesh(np.array(jax.devices()[:2]), ("x",))
    a, b = whole(6, 4), whole(4, 5)
    mapped = jax.shard_map(product, mesh=mesh, in_specs=(P("x"), P()), out_specs=P("x"))
    assert calls(mapped, a, b)
    assert_array_equal(mapped(a, b), a @ b)
    slope = jax.jit(jax.grad(lambda y: mapped(a, y).sum()))(b)
    assert_array_equal(slope, jax.grad(lambda y: (a @ y).sum())(b))
    assert_array_equal(product(jax.device_put(a, NamedSharding(mesh, P("x"))), b), a @ b)
    explicit = Mesh(mesh.devices, ("x",), axis_types=(jax.sharding.AxisType.Explicit,))
    x, y = (jax.device_put(z, NamedSharding(explicit, p)) for z, p in ((a, P("x")), (b, P())))
    assert_array_equal(product(x, y), a @ b)
    assert_array_equal(product(y.T, y), b.T @ b)


def test_an_export_needs_no_tenon_and_may_have_symbolic_shapes():
    a = whole(64, 64)
    open_shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 64"), a.dtype)
    with tenon.patch():
        for function in (product, lambda x, y: jnp.einsum("ij,jk->ik", x, y)):
            assert calls(function, a, a)
            for first in (a, open_shape):
                exported = jax.export.export(jax.jit(function))(first, a)
                assert "@tenon_einsum(" not in exported.mlir_module()
                assert_array_equal(exported.call(a, a), np.asarray(a) @ np.asarray(a))


def test_a_jax_that_cannot_be_served_computes_by_itself(monkeypatch):
    def missing():
        raise NotImplementedError("jaxlib was missing")

    monkeypatch.setattr(_core, "xla_handler", missing)
    monkeypatch.setattr(lowering, "_is_registered", lowering._is_registered.__wrapped__)
    a = whole(7, 7)
    with pytest.warns(RuntimeWarning, match="jaxlib was missing"):
        assert_array_equal(product(a, a), a @ a)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "dtype", "is_taken"),
    [
        ("bixy,ioxy->boxy", [(8, 16, 6, 6), (16, 16, 6, 6)], "c8", True),
        ("akb,kj->abj", [(32, 33, 34), (33, 8)], "f4", True),
        ("akb,kj->abj", [(32, 33, 34), (33, 8)], "i4", False),
        ("ij,jk->ik", [(4, 4), (4, 4)], "f4", False),
        ("ij,ij->i", [(400, 400), (400, 400)], "f4", False),
        ("ij,jk->ik", [(256, 256), (256, 256)], "f4", False),
    ],
)
def test_the_patch_takes_what_it_wins(subscripts, shapes, dtype, is_taken):
    function = functools.partial(jnp.einsum, subscripts)
    operands = [whole(*shape, dtype=dtype) for shape in shapes]
    with tenon.patch():
        assert bool(calls(function, *operands)) == is_taken
        got = jax.jit(lambda *x: function(*x))(*operands)
    assert_array_equal(got, np.einsum(subscripts, *map(np.asarray, operands)))
    assert not calls(function, *operands)


def test_the_patch_takes_tensordot_and_gradients():
    a, b = whole(20, 21, 22), whole(22, 23, 20)
    slopes = jax.grad(lambda *x: (jnp.tensordot(*x, ((2, 0), (0, 2))) ** 2).sum(), (0, 1))
    with tenon.patch():
        assert calls(slopes, a, b) == 3
        got = jax.jit(lambda *x: slopes(*x))(a, b)
    jax.tree.map(assert_array_equal, got, slopes(a, b))
