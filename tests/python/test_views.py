"""Results that are views, and results that own their memory."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

EVERY_DTYPE = [*"?bhlefdgFDO", ml_dtypes.bfloat16]


@pytest.mark.parametrize("kind", EVERY_DTYPE)
@pytest.mark.parametrize("subscripts", ["iij->ij", "iji->ji", "...ii->i...", "iii->i", "ää1->1ä"])
def test_a_write_through_a_diagonal_is_not_lost(kind, subscripts):
    ours, theirs = np.ones((3, 3, 3), kind)[::-1], np.ones((3, 3, 3), int)
    tenon.einsum(subscripts, ours)[0] = 0
    np.einsum(subscripts.replace("ä", "a").replace("1", "b"), theirs)[0] = 0
    assert_array_equal(ours == 1, theirs == 1)


def test_a_diagonal_is_new_if_a_keyword_asks_for_a_change():
    x = np.ones((3, 3))
    for keywords in ({"alpha": 2}, {"dtype": complex}, {"order": "C"}):
        assert not np.shares_memory(tenon.einsum("ii->i", x, **keywords), x)


def test_a_diagonal_is_read_only_if_its_array_is():
    assert not tenon.einsum("ii->i", np.broadcast_to(1.0, (3, 3))).flags.writeable
    with pytest.raises(ValueError, match="extent"):
        tenon.einsum("ii->i", np.ones((3, 2)))


@pytest.mark.parametrize("kind", EVERY_DTYPE)
def test_a_permutation_is_a_copy_in_the_usual_floats(kind):
    x = np.ones((2, 3), kind)
    assert np.shares_memory(tenon.einsum("ij->ji", x), x) == (kind in list("?bhlegO"))


@pytest.mark.parametrize("extent", [3, 300])
def test_a_result_is_like_any_array(extent):
    x = np.arange(float(extent))
    result = tenon.einsum("i,j->ij", x, x, order="C")
    assert (result.base, result.flags.owndata) == (None, True)
    result.flags.writeable = False
    result.flags.writeable = True
    copy = pickle.loads(pickle.dumps(result))
    result.resize(2 * extent, extent, refcheck=False)
    assert_array_equal(result, np.vstack([copy, 0 * copy]))
    result.resize(extent + 2, refcheck=False)
    assert result[-1] == 1


def test_a_result_gives_its_memory_back_however_it_ends():
    session, x = tenon.Session(), np.ones(300)
    state = np.ones(2).__reduce__()[2]
    results = [session.einsum("i,j->ij", x, x, order="C") for _ in range(3)]
    results[0].resize(5, refcheck=False)
    results[1].__setstate__(state)
    del results[2]
    assert session.stats()["bytes_in_use"] == 0


def test_one_block_of_a_result_keeps_only_its_own_memory():
    session = tenon.Session()
    tensor = {(i, i): np.ones((n, n)) for i, n in enumerate([2, 300, 300])}
    small = tenon.blocks.einsum("ij,jk", tensor, tensor, session=session)[0, 0]
    first = session.grouped_einsum("ij,jk", *[list(tensor.values())] * 2)[0]
    assert session.stats()["bytes_in_use"] == 0
    assert small.flags.owndata
    assert first.flags.owndata


def test_an_empty_output_may_lie_at_the_address_of_another():
    x, out = np.ones((2, 3)), np.zeros(2)
    tenon.grouped_einsum("ij->i", [x[:0], x, x], out=[out[:0], out, out])
    assert out.tolist() == [6, 6]
