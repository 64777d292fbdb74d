"""Max-plus, min-plus and log-sum-exp, beside sums over every assignment of the labels."""

import itertools

import numpy as np
import pytest
from equations import draw, joined, sliced
from numpy.testing import assert_allclose, assert_array_equal

import tenon

ADD = {"max-plus": np.maximum, "min-plus": np.minimum, "log": np.logaddexp}
ZERO = {"max-plus": -np.inf, "min-plus": np.inf, "log": -np.inf}

each_semiring = pytest.mark.parametrize("semiring", ADD)
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])


class Table:
    """Each assignment's product, with an axis for each label. The output's come first."""

    def __init__(self, terms, output, arrays, semiring):
        self.terms, self.arrays, self.semiring = terms, arrays, semiring
        self.labels = [*output, *sorted(set("".join(terms)) - set(output))]
        self.summed = tuple(range(len(output), len(self.labels)))
        extents = dict.fromkeys(self.labels, 1)
        for term, x in zip(terms, arrays, strict=True):
            extents |= {label: n for label, n in zip(term, x.shape, strict=True) if n != 1}
        self.grid = dict(zip(self.labels, np.indices(list(extents.values())), strict=True))
        self.products = np.zeros(list(extents.values()))
        is_zero = has_nan = np.zeros(self.products.shape, bool)
        with np.errstate(invalid="ignore"):
            for i, x in enumerate(arrays):
                own = x[self.index(i)].astype(float)
                self.products = self.products + own
                is_zero, has_nan = is_zero | (own == ZERO[semiring]), has_nan | np.isnan(own)
            self.products = np.where(is_zero & ~has_nan, ZERO[semiring], self.products)
            flat = self.products.reshape(*self.products.shape[: len(output)], -1)
            self.value = ADD[semiring].reduce(flat, -1)

    def index(self, i):
        shape = self.arrays[i].shape
        return tuple(self.grid[x] * (n != 1) for x, n in zip(self.terms[i], shape, strict=True))

    def gradient(self, i, weights):
        total = np.zeros(self.arrays[i].shape)
        if total.ndim:
            np.add.at(total, self.index(i), weights)
        return total if total.ndim else weights.sum()


def values(rng, shape, dtype, specials):
    """Small whole numbers, which tie often and add up exactly."""
    x = rng.integers(-3, 4, shape).astype(dtype)
    if specials:
        x = np.where(rng.random(shape) < 0.15, rng.choice(specials, shape), x).astype(dtype)
    return np.asarray(x, order="CF"[rng.integers(2)])


def problems(rng, dtype, count, *choices):
    for _ in range(count):
        terms, output, shapes = draw(rng, int(rng.integers(1, 6)), most_extent=5)
        specials = choices[rng.integers(len(choices))]
        arrays = [values(rng, shape, dtype, specials) for shape in shapes]
        yield terms, output, arrays, sliced(rng, terms, shapes) if rng.random() < 0.6 else False


def tolerance(dtype):
    return {"rtol": 40 * np.finfo(dtype).eps, "atol": 100 * np.finfo(dtype).eps}


def assert_same(actual, expected, semiring, dtype, message=""):
    assert actual.dtype == dtype
    if semiring == "log":
        assert_allclose(actual, expected, **tolerance(dtype), err_msg=message)
    else:
        assert_array_equal(actual, expected, message)


@each_semiring
@each_dtype
def test_random_networks(rng, session, semiring, dtype):
    choices = [], [ZERO[semiring]], [np.inf, -np.inf], [np.nan, np.inf, -np.inf], [-900, 700]
    for terms, output, arrays, optimize in problems(rng, dtype, 150, *choices):
        subscripts = joined(terms, output)
        actual = session.einsum(subscripts, *arrays, semiring=semiring, optimize=optimize)
        expected = Table(terms, output, arrays, semiring).value
        assert_same(actual, expected, semiring, dtype, f"{subscripts} {optimize}")


PAIRS = [
    ("ik,kj->ij", {"i": 70, "j": 37, "k": 45}),
    ("ki,jk->ji", {"i": 33, "j": 5, "k": 1100}),
    ("ik,k->i", {"i": 50, "k": 203}),
    ("k,k->", {"k": 70001}),
    ("ikb,kjb->ijb", {"i": 3, "j": 5, "k": 21, "b": 35}),
    ("bk,bk->b", {"b": 19, "k": 77}),
    ("kb,kb->b", {"b": 19, "k": 77}),
    ("ik->i", {"i": 21, "k": 999}),
    ("ki->i", {"i": 3, "k": 20001}),
    ("ix,jy->ij", {"i": 9, "j": 7, "x": 30, "y": 41}),
]


@each_semiring
@each_dtype
@pytest.mark.parametrize("engine", ["auto", "packed", "direct", "stream", "reduce", "blas"])
def test_large_pairs_on_each_engine(rng, session, semiring, dtype, engine):
    """The sign is such that a lane of zeros would win."""
    own = tenon.Session(isa=session.info()["isa"], engine=engine, threads=3)
    for subscripts, extents in PAIRS:
        inputs, output = subscripts.split("->")
        terms = inputs.split(",")
        shapes = [[extents[x] for x in term] for term in terms]
        sign = 1 if semiring == "min-plus" else -1
        arrays = [(sign * rng.integers(20, 4000, x) / 64).astype(dtype) for x in shapes]
        actual = own.einsum(subscripts, *arrays, semiring=semiring)
        expected = Table(terms, output, arrays, semiring).value
        assert_same(actual, expected, semiring, dtype, subscripts)


@each_dtype
@pytest.mark.parametrize("spread", [1, 30, 3000])
def test_a_sum_of_exponentials_whose_maxima_do_not_meet(rng, session, dtype, spread):
    arrays = [(spread * rng.normal(size=x)).astype(dtype) for x in [(40, 300), (300, 30)]]
    arrays[0][3], arrays[1][:, 5], arrays[0][7, 9] = -np.inf, -np.inf, np.inf
    actual = session.einsum("ik,kj->ij", *arrays, semiring="log")
    terms = Table(["ik", "kj"], "ij", arrays, "log").products
    expected = np.logaddexp.reduce(terms.astype(np.longdouble), -1).astype(float)
    eps = np.finfo(dtype).eps
    assert_allclose(actual, expected, rtol=4 * eps, atol=8 * eps * spread)


@each_semiring
def test_the_bits_do_not_follow_the_threads(rng, semiring):
    arrays = [rng.normal(size=x) for x in [(200, 300), (300, 400), (400, 50)]]
    one, *others = (
        tenon.Session(threads=n).einsum("ij,jk,kl->il", *arrays, semiring=semiring)
        for n in (1, 2, 7)
    )
    for other in others:
        assert_array_equal(other, one)


@each_dtype
def test_the_gradient_of_a_sum_of_exponentials_is_the_marginals(rng, session, dtype):
    for terms, output, arrays, optimize in problems(rng, dtype, 150, [], [-np.inf], [-900]):
        table = Table(terms, output, arrays, "log")
        cotangent = rng.integers(-2, 3, table.value.shape).astype(dtype)
        _, gradients = session.value_and_grad(
            joined(terms, output), *arrays, cotangent=cotangent, optimize=optimize, semiring="log"
        )
        value = np.expand_dims(np.where(table.value == -np.inf, 0, table.value), table.summed)
        weights = np.exp(table.products - value) * np.expand_dims(cotangent, table.summed)
        error = 20 * np.finfo(dtype).eps * (10 + abs(value).max()) * cotangent.size
        for i, gradient in enumerate(gradients):
            assert_allclose(gradient, table.gradient(i, weights), 0, error, err_msg=str(terms))


@pytest.mark.parametrize("semiring", ["max-plus", "min-plus"])
@each_dtype
def test_the_gradient_marks_one_optimum(rng, session, semiring, dtype):
    choices = [], [ZERO[semiring]], [np.inf, -np.inf]
    for terms, output, arrays, optimize in problems(rng, dtype, 150, *choices):
        table = Table(terms, output, arrays, semiring)
        options = {"optimize": optimize, "semiring": semiring}
        problem = joined(terms, output), *arrays
        weights = rng.integers(-2, 3, table.value.shape).astype(dtype)
        total = [np.zeros(x.shape) for x in arrays]
        for at in itertools.islice(np.ndindex(weights.shape), 4):
            cotangent = np.zeros_like(weights)
            cotangent[at] = 1
            value, marks = session.value_and_grad(*problem, cotangent=cotangent, **options)
            assert_array_equal(value, table.value)
            assert all(np.count_nonzero(x) == 1 and x.sum() == 1 for x in marks), problem[0]
            is_marked = np.ones(table.products.shape, bool)
            for i, x in enumerate(marks):
                is_marked &= x[table.index(i)] == 1
                total[i] += weights[at] * x
            assert table.products[at][is_marked[at]].tolist() == [table.value[at]], problem[0]
        weights.reshape(-1)[4:] = 0
        last = session.value_and_grad(*problem, cotangent=weights, argnums=-1, **options)[1]
        assert_array_equal(last, total[-1])


def test_a_long_chain_gives_its_viterbi_path(rng):
    steps = [rng.integers(-5, 0, (6, 6)).astype(float) for _ in range(300)]
    arguments = [x for i, step in enumerate(steps) for x in (step, (i, i + 1))]
    best, marks = tenon.value_and_grad(*arguments, (), semiring="max-plus")
    scores = np.zeros(6)
    for step in steps:
        scores = (scores[:, None] + step).max(0)
    pairs = [np.argwhere(x)[0] for x in marks]
    assert all(x[1] == y[0] for x, y in itertools.pairwise(pairs))
    assert best == scores.max() == sum(x[tuple(at)] for x, at in zip(steps, pairs, strict=True))


@each_semiring
def test_sums_that_are_empty_or_repeat_a_term(semiring):
    nothing, twos = np.ones((2, 0)), np.broadcast_to(2.0, (2, 5000))
    value, (gradient,) = tenon.value_and_grad("ij->", nothing, semiring=semiring)
    assert (value, gradient.shape) == (ZERO[semiring], (2, 0))
    assert_array_equal(tenon.einsum("ij,kj", nothing, nothing, semiring=semiring), ZERO[semiring])
    extra = np.log(5000) if semiring == "log" else 0
    assert_allclose(tenon.einsum("ij,kj", twos, twos, semiring=semiring), 4 + extra)
    gradients = tenon.value_and_grad("ij,ik->", twos, twos, semiring=semiring)[1]
    assert_allclose([x.sum() for x in gradients], 1)


@each_semiring
def test_out_may_overlap_an_operand_or_have_another_dtype(rng, semiring):
    x = rng.integers(-9, 9, (40, 40)).astype(float)
    expected = Table(["ik", "kj"], "ij", [x, x], semiring).value
    narrow = np.empty((40, 40), "float32")
    tenon.einsum("ik,kj", x, x, out=narrow, dtype=float, casting="same_kind", semiring=semiring)
    assert_allclose(narrow, expected, 1e-6)
    assert_allclose(
        tenon.einsum("ik,kj", x.astype(int), x.astype("i1"), semiring=semiring), expected
    )
    assert_allclose(tenon.plan("ik,kj", x, x, semiring=semiring)(x.T.copy().T, x), expected)
    assert_allclose(tenon.einsum("ik,kj", x, x, out=x, semiring=semiring), expected)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"semiring": "tropical"}, ValueError, "'max-plus', 'min-plus', 'log' or None"),
        ({"semiring": "log", "alpha": 2}, ValueError, "only alpha 1"),
        ({"semiring": "log", "dtype": complex}, TypeError, "float32 or float64, not complex128"),
        ({"semiring": "log", "dtype": object}, TypeError, "float32 or float64, not object"),
        ({"semiring": "log", "strip_exponent": True}, ValueError, "takes no semiring"),
    ],
)
def test_refusals(keywords, error, message):
    with pytest.raises(error, match=message):
        tenon.einsum("i,i", np.ones(2), np.ones(2), **keywords)


@pytest.mark.filterwarnings("ignore:Graph break due to unsupported builtin")  # PyTorch 2.5
def test_tensors_are_taken_unless_autograd_tracks_them():
    torch = pytest.importorskip("torch")
    x = torch.tensor([1.0, 5.0])

    session = tenon.Session()

    def square(x):
        return session.einsum("i,i", x, x, semiring="max-plus")

    assert square(x) == torch.compile(square, backend="eager")(x) == 10
    with pytest.raises(TypeError, match="value_and_grad"):
        square(x.requires_grad_())


@pytest.mark.parametrize("semiring", ["max-plus", "min-plus", "log"])
@pytest.mark.parametrize("subscripts", ["ab,b->b", "ab,b->", "ab,b,b->b"])
def test_a_broadcast_operand_has_the_gradient_of_its_copy(semiring, subscripts):
    x = np.broadcast_to([[1.0], [2.0]], (2, 3))
    rest = [np.arange(3.0)] * subscripts.count(",")
    options = {"semiring": semiring, "cotangent": np.ones((3,) * subscripts.endswith("b"))}
    got, right = (tenon.value_and_grad(subscripts, y, *rest, **options)[1] for y in (x, x.copy()))
    np.testing.assert_allclose(got[0], right[0], rtol=1e-14)
