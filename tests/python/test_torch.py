"""PyTorch tensors in, and out."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

torch = pytest.importorskip("torch")


def assert_same(got, expected):
    assert isinstance(got, torch.Tensor)
    assert got.dtype == expected.dtype
    assert torch.equal(got, expected)


@pytest.mark.parametrize("name", ["float32", "complex128", "int64"])
def test_a_tensor_among_the_inputs_gives_a_tensor(integers, name):
    a, b = torch.from_numpy(integers((3, 4), name)), integers((4, 5), name)
    assert_same(tenon.einsum("ij,jk", a, b), a @ torch.from_numpy(b))
    assert_same(tenon.einsum("ij->", a), a.sum())
    assert_same(tenon.tensordot(a, a.T, 1), a @ a.T)
    assert_same(tenon.transpose(a), a.T)


def test_conjugate_and_negative_bits_count(integers):
    z = torch.from_numpy(integers((4, 4), "complex64"))
    for x in (z.conj(), z.conj().imag, z.mH, z.conj()[:1].expand(4, 4)):
        plain = x.resolve_conj().resolve_neg().to(z.dtype)
        assert_same(tenon.einsum("ij,jk,kl", x, z, x), plain @ z @ plain)
        assert_same(tenon.materialize(x).to(z.dtype), plain)
        assert_same(tenon.vdot(x, z), (plain.conj() * z).sum())
        assert_same(tenon.axpby(2, x, 1, z.clone()), 2 * plain + z)


def test_out_is_written_in_place_and_autograd_notices():
    out, weight = torch.ones(2), torch.ones(2, requires_grad=True)
    loss = (out * weight).sum()
    assert tenon.einsum("ij->i", torch.ones(2, 3), out=out) is out
    assert_array_equal(out.numpy(), np.float32([3, 3]))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_gradients_are_refused_only_where_they_would_be_recorded():
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(TypeError, match="a requires gradients"):
        tenon.norm_squared(x)
    with torch.no_grad():
        assert tenon.norm_squared(x) == 3
        assert tenon.einsum("i->", x) == 3


def test_tensors_that_cannot_be_read_or_written_are_refused():
    with pytest.raises(TypeError, match="device 'meta'"):
        tenon.norm_squared(torch.ones(3, device="meta"))
    with pytest.raises(TypeError, match="Float8_e5m2"):
        tenon.einsum("i->", torch.ones(3).to(torch.float8_e5m2))
    z = torch.ones(3, dtype=torch.complex64)
    with pytest.raises(ValueError, match="conjugate or negative bit"):
        tenon.einsum("i->i", z, out=z.conj())
    with pytest.raises(ValueError, match="twice"):
        tenon.einsum("i->i", z, out=z[:1].expand(3))


EXACT = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [*EXACT, torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]


def test_mixed_dtypes_promote_as_in_pytorch():
    x = torch.tensor([[1, 0, 2], [3, 1, 1]])
    for one, other in itertools.product(DTYPES, repeat=2):
        a, b = x.to(one), x.T.to(other)
        common = torch.promote_types(one, other)
        expected = (a.to(torch.complex128) @ b.to(torch.complex128)).real.to(common)
        assert_same(tenon.einsum("ij,jk", a, b), expected)
        assert_same(tenon.plan("ij,jk", a, b)(a, b), expected)
        assert_same(tenon.vdot(a, b.T), expected.to(torch.complex128).trace().real.to(common))


@pytest.mark.parametrize("subscripts", ["i->", "ii", "ij->j", "ij->ji", "i,i", "ij,k->k", "ij,jk"])
def test_integer_sums_widen_where_pytorchs_do(subscripts):
    terms = subscripts.partition("->")[0].split(",")
    operands = [torch.full((4,) * len(term), 100, dtype=torch.int8) for term in terms]
    assert_same(tenon.einsum(subscripts, *operands), torch.einsum(subscripts, *operands))


def test_four_int8_of_100_make_400():
    assert tenon.einsum("i->", torch.full((4,), 100, dtype=torch.int8)) == 400


def test_bfloat16_needs_no_ml_dtypes(run_python):
    code = """if True:
        import pickle, sys
        sys.modules["ml_dtypes"] = None
        import tenon, torch
        x = torch.ones(1024, 2, dtype=torch.bfloat16)
        out = torch.ones(2, dtype=torch.bfloat16)
        results = [
            tenon.einsum("ij->j", x),
            pickle.loads(pickle.dumps(tenon.plan("ij->j", x)))(x),
            tenon.einsum("ij->j", x, out=out, alpha=0.5, beta=512),
            tenon.axpby(1024, torch.ones(2), 0, out.clone()),
            tenon.transpose(1024 * x)[:, 0],
            tenon.norm_squared(x[:, 0]),
        ]
        assert all(y.dtype == torch.bfloat16 and (y == 1024).all() for y in results), results
    """
    done = run_python(code)
    assert done.returncode == 0, done.stderr


def test_a_bfloat16_out_gets_what_the_library_cannot_write():
    out, x = torch.ones(2, dtype=torch.bfloat16), np.array([100, 100], np.int8)
    tenon.einsum("i,i->i", x, x, out=out, dtype="int8", casting="unsafe", beta=2)
    assert out.tolist() == [18, 18]
    assert tenon.einsum("i,i->i", x, x, out=out).tolist() == [9984, 9984]


def test_promotion_does_not_depend_on_the_order_of_operands():
    for dtypes in itertools.permutations([torch.uint32, torch.int8, torch.float16]):
        assert tenon.einsum("i,i,i", *(torch.ones(2, dtype=t) for t in dtypes)).dtype == torch.half


def test_a_sum_is_not_widened_against_the_casting_rule():
    assert tenon.einsum("i->", torch.ones(2, dtype=torch.int8), casting="no").dtype == torch.int8
