"""Tensors that outgrow the near caches, where the planner goes by their layout."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

# An equation and its extents, in the alphabet's order.
CASES = {
    "crowded transpose": ("ab->ba", (256, 512)),
    "crowded transpose with a factor": ("ba,a->ab", (512, 256)),
    "crowded within a row": ("bac,bca->abc", (512, 64, 4)),
    "crowded batch": ("bc,abc->ac", (16, 7, 2048)),
    "crowded packing": ("cadb,bad->bcd", (2, 2048, 4, 16)),
    "short rows": ("a,ab->ba", (4, 70001)),
    "short rows with a factor": ("ba,ab->ab", (50001, 3)),
    "interleaved input": ("ed,adbf->feadb", (64, 67, 1, 2, 2, 4)),
    "outer product of an interleaving": ("da,c->cad", (9001, 1, 4, 5)),
    "outer product of a transpose": ("bad,fbc->fadbc", (8, 9, 173, 5, 1, 5)),
    "interleaved sums": ("b,acbed->acdb", (31, 2, 15, 131, 3)),
    "transposed sums": ("bc,bac->ab", (20001, 8, 2)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "float16", "int32"])
@pytest.mark.parametrize("case", CASES)
def test_each_layout_gives_numpys_result(session, integers, strided, case, dtype):
    equation, extents = CASES[case]
    terms = equation.split("->")[0].split(",")
    shapes = [[extents[ord(label) - ord("a")] for label in term] for term in terms]
    for make in (integers, strided):
        operands = [make(shape, dtype) for shape in shapes]
        product = np.einsum(equation, *operands)
        out = integers(product.shape, dtype)
        expected = 2 * product - out
        session.einsum(equation, *operands, out=out, alpha=2, beta=-1)
        assert_array_equal(out, expected)
        assert_array_equal(session.einsum(equation, *operands, out=out), product)


def test_a_broadcast_view_is_copied_from_a_panel(session, integers, dtype):
    view = np.broadcast_to(integers((5, 9001), dtype).T, (4, 9001, 5))
    assert_array_equal(session.einsum("cad->cad", view, out=np.empty(view.shape, dtype)), view)
