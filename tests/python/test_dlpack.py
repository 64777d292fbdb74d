"""DLPack 1.x, with NumPy as the other party."""

import ctypes
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from versions import needs_dlpack_1

import tenon

NAME = b"dltensor_versioned"
FLAGS, DTYPE = 24, 52  # offsets in a DLManagedTensorVersioned
READ_ONLY, PADDED = 1, 4

get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class Exporter:
    """An array that claims other flags, and another code and bits."""

    def __init__(self, array, flags=0, dtype=None):
        self.array, self.flags, self.dtype = array, flags, dtype

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        address = get_pointer(capsule, NAME)
        ctypes.c_uint64.from_address(address + FLAGS).value |= self.flags
        if self.dtype:
            ctypes.memmove(address + DTYPE, bytes(self.dtype), 2)
        return capsule


@needs_dlpack_1
def test_the_read_only_flag_is_honoured():
    x = np.ones(3)
    assert tenon.einsum("i->", Exporter(x, READ_ONLY)) == 3
    with pytest.raises(ValueError, match="read-only"):
        tenon.axpby(1, x, 1, Exporter(x, READ_ONLY))
    assert_array_equal(x, 1)


@pytest.mark.parametrize(
    ("flags", "dtype", "message"),
    [(0, (10, 8), "float8_e4m3fn is not"), (PADDED, (17, 4), "float4_e2m1fn .* padded")],
)
@needs_dlpack_1
def test_an_unsupported_dtype_is_refused_by_name(flags, dtype, message):
    x = Exporter(np.ones(4, np.uint8), flags, dtype)
    with pytest.raises(TypeError, match=f"operand 0 .*{message}"):
        tenon.einsum("i->", x)
    with pytest.raises(TypeError, match=f"out .*{message}"):
        tenon.einsum("i->i", np.ones(4), out=x)


@needs_dlpack_1
def test_bfloat16_is_read_and_written():
    x, out = np.ones((1024, 2), ml_dtypes.bfloat16), np.zeros(2, ml_dtypes.bfloat16)
    exported_x, exported_out = (Exporter(y.view(np.uint16), 0, (4, 16)) for y in (x, out))
    tenon.einsum("ij->j", exported_x, out=exported_out)
    assert_array_equal(tenon.einsum("ij->j", exported_x), out, strict=True)
    assert out.tolist() == [1024, 1024]


def test_a_library_with_numpys_dtypes_promotes_by_its_own_rules():
    class Array(Exporter):
        def __init__(self, array):
            super().__init__(array)
            self.__dlpack__ = array.__dlpack__
            self.dtype = array.dtype

        def __array_namespace__(self):
            return self

        def result_type(self, *dtypes):
            return max(dtypes, key=lambda dtype: dtype.kind == "f")

    result = tenon.einsum("i,i->i", Array(np.arange(3)), Array(np.ones(3, "f")))
    assert_array_equal(result, np.arange(3, dtype="f"), strict=True)
    x = Array(np.array([100001], "i4"))
    assert tenon.einsum("i,i", x, x, out=np.zeros((), "i8")) == 100001**2


@needs_dlpack_1
def test_numpy_takes_a_versioned_result_from_c():
    library = ctypes.CDLL(str(Path(tenon._core.__file__).with_name("libtenon.so")))
    session, copy, result = (ctypes.c_void_p() for _ in range(3))
    x = np.arange(6, dtype=np.int16).reshape(2, 3)
    capsule = x.__dlpack__(max_version=(1, 0))
    operand = (ctypes.c_uint32 * 12)(48)
    assert not library.tenon_session_create(None, ctypes.byref(session))
    assert not library.tenon_read_versioned(ctypes.c_void_p(get_pointer(capsule, NAME)), operand)
    assert not library.tenon_materialize(session, operand, ctypes.byref(copy), None)
    assert not library.tenon_make_versioned(copy, ctypes.byref(result))
    library.tenon_session_destroy(session)

    class Result:
        def __dlpack__(self, **_):
            return new_capsule(result, NAME, None)

    y = np.from_dlpack(Result())
    assert_array_equal(y, x, strict=True)
    assert y.flags.f_contiguous
    assert y.flags.writeable
