"""PyTorch tensors in, and out."""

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
    with pytest.raises(TypeError, match="operand 0 requires gradients"):
        tenon.einsum("i->", x)
    with torch.no_grad():
        assert tenon.einsum("i->", x) == 3


def test_tensors_that_cannot_be_read_or_written_are_refused():
    with pytest.raises(TypeError, match="device 'meta'"):
        tenon.einsum("i->", torch.ones(3, device="meta"))
    with pytest.raises(TypeError, match="BFloat16"):
        tenon.einsum("i->", torch.ones(3, dtype=torch.bfloat16))
    z = torch.ones(3, dtype=torch.complex64)
    with pytest.raises(ValueError, match="conjugate or negative bit"):
        tenon.einsum("i->i", z, out=z.conj())
    with pytest.raises(ValueError, match="twice"):
        tenon.einsum("i->i", z, out=z[:1].expand(3))
