"""Random NumPy statements on random views, and what there is to see of their outcomes."""

import operator
import warnings

import numpy as np

DTYPES = [*"ddddffffDDFF", *"lliBh?e"]
SPECIALS = [0.0, -0.0, np.inf, -np.inf, 1e38, -3e38, 1e-38, 1e-44, 1e308, 1e-308, 1e-320]


class Maker:
    """`spoils` puts zeros, infinities and extreme numbers among the elements. Without `fractions`
    they are small integers, whose sums and products are exact."""

    def __init__(self, seed, elements, fractions=False, spoils=False):
        self.rng = np.random.default_rng(seed)
        self.elements, self.fractions, self.spoils = elements, fractions, spoils
        self.bases = []

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def shape(self, least=1):
        rank = self.rng.integers(least, 6)
        side = max(2, round(self.elements ** (1 / rank)))
        return [self.pick(1, 2, 3, side, side, side, side + 5) for _ in range(rank)]

    def view(self, shape, dtype, broadcasts=False):
        rng, rank = self.rng, len(shape)
        order = self.pick(np.arange(rank), np.arange(rank)[::-1], *[rng.permutation(rank)] * 2)
        steps = rng.choice([1, 1, 1, -1, 2, -3], rank) if rng.random() < 0.4 else [1] * rank
        extents = [shape[i] * abs(steps[i]) for i in order]
        values = rng.normal(size=extents) if self.fractions else rng.integers(-3, 4, extents) * 1.0
        values, kind = np.array(values), np.dtype(dtype).kind
        if self.spoils and kind == "f" and rng.random() < 0.5:
            specials = self.pick(SPECIALS, SPECIALS[:2], [np.nan])
            values.flat[rng.integers(values.size, size=9)] = rng.choice(specials, 9)
        if kind == "c":
            values = values + 1j * rng.integers(-3, 4, extents)
        with np.errstate(all="ignore"):
            base = np.array(values.astype("l") if kind in "iu" else values).astype(dtype)
        self.bases.append(base)
        x = base.transpose(np.argsort(order))[(..., *(slice(None, None, s) for s in steps))]
        if broadcasts and rank and rng.random() < 0.1:
            x = np.broadcast_to(x[(*[slice(None)] * rng.integers(rank), slice(1))], shape)
        return x

    def any_view(self, least=1):
        return self.view(self.shape(least), self.pick(*DTYPES), True)

    def partner(self, x, dtypes=DTYPES):
        """An array that broadcasts to it, and may overlap it."""
        if self.rng.random() < 0.15:
            is_square = x.shape == x.shape[::-1]
            return self.pick(x, x[::-1], x[..., ::-1], x[:1], x.T if is_square else x)
        shape = [n if self.rng.random() < 0.8 else 1 for n in x.shape]
        shape = shape[self.pick(0, 0, 0, 1) :]
        return self.view(shape, self.pick(x.dtype, x.dtype, self.pick(*dtypes)), True)


def copying(m):
    x, order, dtype = m.any_view(), m.pick(*"CCFFKA"), m.pick(*DTYPES)
    extents = [*m.rng.permutation(x.shape)] if m.pick(0, 1) else [*x.shape]
    cut = m.rng.integers(x.ndim + 1)
    shape = m.pick([*extents[:cut], -1], [-1, *extents[cut:]], extents, [1, *extents], [7, -1])
    return m.pick(
        lambda: x.reshape(shape),
        lambda: x.reshape(*shape, order=order),
        lambda: np.reshape(x, tuple(shape)),
        lambda: x.ravel(order),
        lambda: x.flatten(order=order),
        lambda: x.copy(order),
        lambda: np.copy(x),
        lambda: x.astype(dtype, order, copy=bool(cut % 2)),
        lambda: x.astype(dtype, casting="safe"),
        lambda: np.array(x, order=order),
        lambda: np.array(x, dtype, order=order),
        lambda: np.asarray(x, dtype, order),
        lambda: np.ascontiguousarray(x),
        lambda: np.asfortranarray(x, dtype=dtype),
        lambda: np.roll(x, 1, cut - 1),
    )


def assigning(m):
    x = m.view(m.shape(), m.pick(*DTYPES))
    index = tuple(m.pick(slice(None), slice(1, None), slice(None, None, -2), 0) for _ in x.shape)
    index = m.pick((*index[:-1], ...), (None, *index), ...)
    y = m.partner(x[index]) if x[index].size and x[index].ndim else x
    return m.pick(lambda: operator.setitem(x, index, y), lambda: np.copyto(x[index], y))


def joining(m):
    shape, dtype = m.shape(), m.pick(*DTYPES)
    axis = int(m.rng.integers(-len(shape), len(shape)))
    alike = [m.view(shape, dtype, True) for _ in range(m.pick(1, 2, 3))]
    shape[axis] = m.pick(1, 2, 5)
    other = m.view(shape, m.pick(dtype, dtype, "d"))
    return m.pick(
        lambda: np.concatenate([*alike, other], axis),
        lambda: np.concatenate((other, *alike), axis=axis),
        lambda: np.stack(alike, axis),
        lambda: np.array(alike),
        lambda: np.asarray([*alike, other]),
    )


def arithmetic(m):
    """Complex products may round otherwise, so those are of small integers."""
    dtypes = [x for x in DTYPES if not (m.fractions and x in "FD")]
    x = m.view(m.shape(), m.pick(*dtypes), True)
    numbers = [
        2,
        -3,
        0,
        300,
        70_000,
        0.1,
        -0.0,
        1e300,
        np.inf,
        True,
        np.float32(0.5),
        np.float64(4),
    ]
    numbers += [np.int64(3), np.uint8(2), np.array(1.5), *([] if m.fractions else [2 - 1j])]
    y = m.pick(*numbers) if m.rng.random() < 0.3 else m.partner(x, dtypes)
    out = m.pick(m.view(x.shape, x.dtype), m.view(x.shape, m.pick(*dtypes)), x[::-1], x)
    name = m.pick("add", "sub", "mul", "truediv")
    ufunc = {"add": np.add, "sub": np.subtract, "mul": np.multiply}.get(name, np.divide)
    return m.pick(
        lambda: getattr(operator, name)(x, y),
        lambda: getattr(operator, name)(y, x),
        lambda: getattr(operator, f"i{name}")(x, y),
        lambda: ufunc(x, y, out=out),
        lambda: ufunc(y, x, out),
    )


def summing(m):
    x, keeps = m.any_view(), m.pick(False, True)
    some = tuple(int(i) for i in m.rng.permutation(x.ndim)[: m.rng.integers(x.ndim) + 1])
    axis, dtype = m.pick(None, -1, 0, some, some), m.pick(None, None, "d", "f", complex)
    expected = np.zeros(x.shape, x.dtype).sum(axis, keepdims=keeps)
    out = m.view(expected.shape, expected.dtype)
    return m.pick(
        lambda: x.sum(axis, dtype, keepdims=keeps),
        lambda: np.sum(x, axis, out=out, keepdims=keeps),
        lambda: np.add.reduce(x),
        lambda: np.mean(x, axis, keepdims=keeps),
    )


def multiplying(m):
    *stack, rows, terms = m.shape(2)
    dtype, columns = m.pick(*DTYPES), m.pick(1, 2, 3, 9)
    a = m.view(m.pick(*[[*stack, rows, terms]] * 4, [terms]), dtype, True)
    own = [m.pick(n, n, 1) for n in stack][m.pick(0, 0, 1, 9) :]
    b = m.view(m.pick(*[[*own, terms, columns]] * 4, [terms]), m.pick(dtype, dtype, "d"), True)
    small = b[(0,) * max(b.ndim - 3, 0)][:2] if b.ndim > 2 else b
    product = np.matmul(np.zeros(a.shape, a.dtype), np.zeros(b.shape, b.dtype))
    # NumPy's matmul of a vector writes outside an output whose strides are negative.
    out = np.empty_like(m.view(product.shape, product.dtype))
    return m.pick(
        lambda: a @ b,
        lambda: np.matmul(a, b, out=out),
        lambda: np.dot(a, small),
        lambda: a.dot(small),
        lambda: np.einsum("...ij,...jk", a, b),
    )


def _form(x, maker):
    if not isinstance(x, np.ndarray | np.generic):
        return x
    shares = [np.may_share_memory(x, base) for base in maker.bases]
    return type(x), x.dtype, x.shape, x.strides, x.flags.num, x.base is None, shares


def outcome(statement, maker):
    """All that a program could tell but the values, and then the arrays that have those."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        try:
            result = statement()
        except (TypeError, ValueError, OverflowError) as error:
            result = repr(error)
    arrays = [x for x in (result, *maker.bases) if isinstance(x, np.ndarray | np.generic)]
    return (_form(result, maker), [str(x.message) for x in caught]), arrays
