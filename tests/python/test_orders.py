"""Orders and slices: the search, other libraries' searchers, and networks that do not fit."""

import collections
import itertools
import math
import pickle
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET

import cotengra
import numpy as np
import opt_einsum
import pytest
from equations import rand_equation
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon._orders.paths import SlicedPath


def network(terms, output, extent):
    names = {
        x: opt_einsum.get_symbol(i) for i, x in enumerate(dict.fromkeys(itertools.chain(*terms)))
    }
    *inputs, result = ("".join(names[x] for x in term) for term in (*terms, output))
    return f"{','.join(inputs)}->{result}", [tuple(map(extent, term)) for term in terms]


def bonds(rows, columns, layer=0):
    """For each site of an open lattice, the labels that it shares with its neighbours."""
    sites = list(itertools.product(range(rows), range(columns)))
    steps = (-1, 0), (0, -1), (0, 1), (1, 0)
    return [
        [
            (2 * i + di, 2 * j + dj, layer)
            for di, dj in steps
            if 0 <= i + di < rows and 0 <= j + dj < columns
        ]
        for i, j in sites
    ]


def lattice(rows, columns, bond=2):
    return network(bonds(rows, columns), [], lambda _: bond)


def peps_norm(side, bond):
    terms = [
        [*term, site] for layer in (0, 1) for site, term in enumerate(bonds(side, side, layer))
    ]
    return network(terms, [], lambda x: bond if isinstance(x, tuple) else 2)


def circuit(qubits, layers):
    wires, labels = list(range(qubits)), itertools.count(qubits)
    terms = [wires.copy()]
    for layer in range(layers):
        for i in range(layer % 2, qubits - 1, 2):
            new = [next(labels), next(labels)]
            terms.append([*new, *wires[i : i + 2]])
            wires[i : i + 2] = new
    return network(terms, wires, lambda _: 2)


def as_written(count):
    return [(0, 1), *((0, last) for last in range(count - 2, 0, -1))]


def draw(rng, shapes, dtype=float):
    return [rng.uniform(0.2, 1, shape).astype(dtype) for shape in shapes]


def report(equation, shapes, path):
    return opt_einsum.contract_path(equation, *shapes, shapes=True, optimize=path)[1]


def arguments(equation, shapes):
    terms, output = equation.split("->")
    terms = terms.split(",")
    return terms, output, dict(zip("".join(terms), itertools.chain(*shapes), strict=True))


@pytest.mark.parametrize("case", [lattice(24, 24), peps_norm(6, 4)], ids=["lattice", "peps"])
def test_wide_networks_run_in_about_half_a_gigabyte(case):
    equation, shapes = case
    operands = [np.full(shape, math.prod(shape) ** -0.5) for shape in shapes]
    session = tenon.Session()
    assert_allclose(session.einsum(equation, *operands), 1, 1e-11)
    assert session.stats()["bytes_peak"] < 0.6e9


def unsliced(plan):
    """As `optimize`: its path, with a slice of one pass, to which Tenon adds none unasked."""
    return SlicedPath(plan.path, ((0, 0, 2**62),))


def test_a_large_network_is_sliced_unasked_where_that_costs_next_to_nothing():
    equation, shapes = peps_norm(6, 4)
    plan = tenon.plan(equation, *shapes, shapes=True, dtype=complex)
    whole = tenon.plan(equation, *shapes, shapes=True, dtype=complex, optimize=unsliced(plan))
    given = tenon.plan(equation, *shapes, shapes=True, dtype=complex, optimize=plan.path)
    assert max(plan.peak_bytes, given.peak_bytes) < 0.6e9 < whole.peak_bytes
    assert plan.cost < 1.05 * whole.cost


def test_batched_vectors_meet_a_core_in_a_few_megabytes(rng):
    labels = "bcdefghijklmnopq"
    equation = f"{','.join('a' + x for x in labels)},{labels}r->ar"
    operands = draw(rng, [(1000, 2)] * 16 + [(2,) * 17], np.float32)
    session = tenon.Session(threads=2)
    result = session.einsum(equation, *operands)
    rows = [x[:5] for x in operands[:16]]
    assert_allclose(result[:5], opt_einsum.contract(equation, *rows, operands[16]), 1e-4)
    assert session.stats()["bytes_peak"] < 10e6


@pytest.mark.parametrize("qubits", [24, 26])
def test_layers_of_gates_cost_no_more_than_as_written(qubits):
    equation, shapes = circuit(qubits, 6)
    ours, written = (
        tenon.plan(equation, *shapes, shapes=True, dtype=np.complex64, optimize=path)
        for path in (False, as_written(len(shapes)))
    )
    assert ours.cost <= written.cost
    assert ours.peak_bytes <= 1.05 * written.peak_bytes


def test_layers_of_gates_run_on_24_qubits():
    equation, shapes = circuit(24, 4)
    state = np.zeros(shapes[0], np.complex64)
    state[(0,) * 24] = 1
    flip_first = np.kron([[0, 1j], [1j, 0]], np.eye(2)).astype(np.complex64).reshape(shapes[1])
    result = tenon.einsum(equation, state, *[flip_first] * (len(shapes) - 1))
    assert result[(0,) * 24] == 1j ** (len(shapes) - 1)
    assert np.count_nonzero(result) == 1


def test_a_plan_too_large_to_run_tells_its_path_and_needs():
    equation, shapes = lattice(12, 12, 40)
    operands = [np.broadcast_to(1.0, shape) for shape in shapes]
    assert tenon.plan("ij,jk", *[(10**7, 10**7)] * 2, shapes=True).flops == 2e21
    plan = tenon.plan(equation, *operands)
    assert (
        plan.peak_bytes
        >= 8 * report(equation, shapes, plan.path).largest_intermediate
        >= 8 * 40**12
    )
    assert plan.cost > plan.flops / 2 > 40**13
    with pytest.raises(MemoryError, match=r"needs \d\.?\d*e\+\d+ bytes"):
        plan(*operands)


def test_a_plan_comes_from_shapes(rng):
    assert tenon.plan("ij,jk", *[(10**7, 10**7)] * 2, shapes=True).flops == 2e21
    equation, shapes = lattice(3, 4, 3)
    operands = draw(rng, shapes, np.float32)
    plan = tenon.plan(equation, *shapes, shapes=True, dtype=np.float32)
    assert plan == tenon.plan(equation, *operands)
    assert_allclose(plan(*operands), opt_einsum.contract(equation, *operands), 1e-5)
    info = report(equation, shapes, plan.path)
    assert plan.cost == plan.flops / 2 + 16 * sum(info.size_list)
    assert tenon.plan((2, 3), [0, 1], (3,), [1], shapes=True).shape == (2,)
    with pytest.raises(TypeError, match="a shape must be a sequence of integers"):
        tenon.plan("i,i", np.ones(2), np.ones(2), shapes=True)


@pytest.mark.parametrize("most", [1, 20, 300])
def test_no_intermediate_exceeds_the_limit_in_optimize(rng, most):
    equation, shapes = lattice(3, 3, 3 if most == 1 else 5)
    operands = draw(rng, shapes)
    plan = tenon.plan(equation, *operands, optimize=("greedy", most))
    sizes = arguments(equation, shapes)[2]
    blocks = {x: -(-n // plan.slices.get(x, 1)) for x, n in sizes.items()}
    sliced = [tuple(blocks[x] for x in term) for term in equation[:-2].split(",")]
    assert plan.slices
    assert report(equation, sliced, plan.path).largest_intermediate <= most
    expected = opt_einsum.contract(equation, *operands)
    assert_allclose(tenon.einsum(equation, *operands, optimize=("greedy", most)), expected)
    assert_allclose(pickle.loads(pickle.dumps(plan))(*map(np.asfortranarray, operands)), expected)


@pytest.mark.parametrize("most", [-5, 0, 10, 15, "max_input", 10**400])
def test_a_limit_in_optimize_gives_way_where_it_would_multiply_the_cost(most):
    equation, _ = network([[i, i + 1] for i in range(300)], [0, 300], lambda _: 4)
    operands = [np.roll(np.eye(4), 1, 0)] * 300
    assert tenon.plan(equation, *operands, optimize=("greedy", most)).cost <= 1e8
    assert_array_equal(tenon.einsum(equation, *operands, optimize=("greedy", most)), np.eye(4))


@pytest.mark.parametrize("which", range(3))
def test_a_network_is_sliced_to_fit_when_its_output_is_an_input(which):
    operands = [np.full((1000, 1000), x) for x in (2.0, 3.0, 5.0)]
    tenon.Session(memory_limit="8M").einsum("ij,ij,ij->ij", *operands, out=operands[which])
    assert_array_equal(operands[which], 30)


def test_any_of_a_range_of_tight_limits_is_met_at_a_modest_cost():
    equation, shapes = lattice(6, 6, 6)
    whole = tenon.plan(equation, *shapes, shapes=True)
    for limit in range(416 << 10, 1100 << 10, 32 << 10):
        plan = tenon.Session(memory_limit=limit).plan(equation, *shapes, shapes=True)
        assert plan.peak_bytes < limit
        assert plan.cost < 20 * whole.cost


@pytest.mark.parametrize("side", [6, 7, 8])
@pytest.mark.parametrize("part", [4, 16])
def test_a_network_keeps_to_a_part_of_its_peak(rng, side, part):
    equation, shapes = lattice(side, side, {6: 10, 7: 7, 8: 5}[side])
    equation = equation.replace(",", "一,", 1) + "一"  # an open label on the first site
    operands = draw(rng, [(*shapes[0], 3), *shapes[1:]])
    whole = tenon.plan(equation, *operands, optimize=unsliced(tenon.plan(equation, *operands)))
    limit = whole.peak_bytes // part
    session = tenon.Session(memory_limit=limit)
    assert not whole.slices
    assert_allclose(session.einsum(equation, *operands), whole(*operands), 1e-11)
    assert 0 < session.stats()["bytes_peak"] <= limit


def test_a_batch_of_a_prime_length_is_cut_into_long_blocks(rng):
    x, w, v = draw(rng, [(100003, 4), (4, 64), (100003, 64)])
    session = tenon.Session(memory_limit="4M")
    plan = session.plan("bi,ij,bj->b", x, w, v, optimize=[(0, 1), (0, 1)])
    assert math.prod(plan.slices.values()) <= 64
    assert_allclose(plan(x, w, v), ((x @ w) * v).sum(1))


def test_a_converted_output_is_rounded_once_however_many_passes_add_to_it():
    x, out = np.ones((4096, 2), np.float32), np.zeros(2, np.float16)
    options = {"dtype": np.float32, "casting": "same_kind", "optimize": ("greedy", 1)}
    assert_array_equal(tenon.einsum("ki,ki,ki->i", x, x, x, out=out, **options), 4096)


def test_a_cotengra_tree_is_followed_with_its_slices(rng):
    equation, shapes = lattice(4, 4, 3)
    operands = draw(rng, shapes)
    tree = cotengra.einsum_tree(equation, *shapes, optimize="greedy").slice(target_size=9)
    plan = tenon.plan(equation, *operands, optimize=tree)
    assert [tuple(sorted(step)) for step in tree.get_path()] == plan.path
    assert math.prod(plan.slices.values()) == tree.nslices > 1
    assert_allclose(tenon.einsum(equation, *operands, optimize=tree), tree.contract(operands))
    with pytest.raises(ValueError, match="other shapes"):
        tenon.einsum(equation, *draw(rng, lattice(4, 4)[1]), optimize=tree)
    with pytest.raises(ValueError, match="projects"):
        tenon.einsum(equation, *operands, optimize=tree.remove_ind(tree.inputs[0][0], project=0))


@pytest.mark.parametrize(
    "optimizer",
    [
        opt_einsum.paths.DynamicProgramming(),
        opt_einsum.paths.greedy,
        cotengra.GreedyOptimizer(),
        tenon.find_path,
    ],
)
@pytest.mark.parametrize("dtype", [float, int])
def test_an_optimiser_is_asked_for_the_order(integers, optimizer, dtype):
    operands = [
        integers(shape).real.astype(dtype) for shape in [(5, 2, 3), (1, 3, 4), (4, 6), (6,)]
    ]
    equation = "...ij,...jk,kl,l"
    assert_array_equal(
        tenon.einsum(equation, *operands, optimize=optimizer), np.einsum(equation, *operands)
    )
    with pytest.raises(ValueError, match="extent"):
        tenon.einsum("ij,jk,kl", *operands[2:3] * 3, optimize=optimizer)


def test_find_path_serves_other_libraries(rng):
    quimb = pytest.importorskip("quimb.tensor")
    equation, shapes = lattice(5, 5, 3)
    operands = draw(rng, shapes)
    terms, output, sizes = arguments(equation, shapes)
    path = tenon.find_path(terms, output, sizes)
    expected = tenon.einsum(equation, *operands)
    assert pickle.loads(pickle.dumps(tenon.find_path)) is tenon.find_path
    assert opt_einsum.contract_path(equation, *operands, optimize=tenon.find_path)[0] == path
    assert_allclose(opt_einsum.contract(equation, *operands, optimize=tenon.find_path), expected)
    assert_allclose(cotengra.einsum(equation, *operands, optimize=tenon.find_path), expected)
    tensors = quimb.TensorNetwork(map(quimb.Tensor, operands, map(tuple, terms)))
    assert_allclose(tensors.contract(optimize=tenon.find_path), expected)


def test_find_path_takes_any_labels_and_avoids_large_intermediates():
    inputs, sizes = (
        [{0, ("k",)}, [("k",), "long name"], ("long name", 1.5)],
        {0: 2, ("k",): 50, "long name": 50, 1.5: 99},
    )
    assert tenon.find_path(inputs, [0, 1.5], sizes) == [(0, 1), (0, 1)]
    assert tenon.find_path(["ab"], "a", {"a": 2, "b": 2}) == [(0,)]
    for seed in range(20):
        equation, shapes = rand_equation(8, 3, seed=seed)[:2]
        sizes = [
            report(
                equation, shapes, tenon.find_path(*arguments(equation, shapes), most)
            ).largest_intermediate
            for most in (None, -1)
        ]
        least = report(
            equation, shapes, opt_einsum.DynamicProgramming("size", search_outer=True)
        ).largest_intermediate
        path = tenon.find_path(*arguments(equation, shapes), least, effort="high")
        assert sizes[0] == sizes[1] >= least == report(equation, shapes, path).largest_intermediate


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((["ab", "bc"], "a", {"a": 2, "b": 2}), {}, "lacks the label 'c'"),
        ((["ab"], "c", {"a": 2, "b": 2, "c": 2}), {}, "'c' is in no input"),
        ((["ab"], "a", {"a": 2, "b": -2}), {}, "negative"),
        ((["ab"], "aa", {"a": 2, "b": 2}), {}, "repeats a label"),
        ((["ab"], "a", {"a": 2, "b": 2}), {"effort": "low"}, "'quick', 'auto' or 'high'"),
    ],
)
def test_find_path_names_what_is_wrong(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        tenon.find_path(*arguments, **options)


def test_more_effort_finds_a_cheaper_order_and_threads_change_nothing():
    equation, shapes = rand_equation(130, 3, d_min=2, d_max=3, seed=1)[:2]
    quick, auto = (tenon.plan(equation, *shapes, shapes=True, effort=e) for e in ("quick", "auto"))
    greedy = tenon.plan(equation, *shapes, shapes=True, optimize=opt_einsum.paths.greedy)
    assert auto.cost < quick.cost < greedy.cost
    for threads in (1, 3):
        assert tenon.Session(threads=threads).plan(equation, *shapes, shapes=True).path == auto.path


@pytest.mark.parametrize(
    "optimize",
    ["greedy", "optimal", True, False, ("greedy", 10**6), ["einsum_path", (0, 2), (0, 1)]],
)
@pytest.mark.parametrize("equation", ["ij,jk,kl->il", "...j,jk,kl"])
def test_einsum_path_matches_numpys(equation, optimize):
    operands = np.ones((20, 30), int), np.ones((30, 40)), np.ones((40, 2))
    assert tenon.einsum_path(equation, *operands, optimize=optimize) == np.einsum_path(
        equation, *operands, optimize=optimize
    )


def test_einsum_path_takes_few_operands_and_any_labels():
    x = np.ones((2, 2))
    for operands in ("ii", x), ("ij,jk", x, x), (x, [0, 1], x, [1, 2]):
        assert tenon.einsum_path(*operands)[0] == np.einsum_path(*operands)[0]
    path, text = tenon.einsum_path(x, [0, 100], x, [100, 200], x, [200, 1])
    assert len(path) == 3
    assert "cost" in text
    assert len(tenon.einsum_path("01,12,23", x, x, x)[0]) == 3


def test_10000_tensors_plan_and_run():
    equation, shapes = lattice(2500, 4)
    operands = [np.full(shape, math.prod(shape) ** -0.5) for shape in shapes]
    assert_allclose(tenon.einsum(equation, *operands), 1, 1e-9)


def test_a_signal_stops_the_search(capsys):
    equation, shapes = lattice(30, 30)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            tenon.plan(equation, *shapes, shapes=True, effort="high", progress=True)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert "100%" not in capsys.readouterr().err


def test_progress_shows_a_bar_for_each_stage(rng, capsys):
    equation, shapes = lattice(8, 8, 4)
    operands = draw(rng, shapes)
    value = tenon.einsum(equation, *operands, optimize=("auto", 4**7), progress=True)
    shown = capsys.readouterr().err
    assert all(f"{stage}: 100%" in shown for stage in ("search", "slice", "contract"))
    assert_allclose(tenon.einsum(equation, *operands), value)
    assert capsys.readouterr().err == ""
    tenon.plan("i,i", [1.0], [1.0])([1.0], [1.0], progress=True)
    assert "contract: 100%" in capsys.readouterr().err


def test_only_progress_needs_tqdm_and_nothing_needs_opt_einsum():
    code = """
import sys
sys.modules.update(dict.fromkeys(["tqdm", "opt_einsum"]))
import tenon
print(tenon.einsum("i", [1.0]), tenon.find_path("ii", "", {"i": 2}))
tenon.einsum("i", [1.0], progress=True)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "[1.] [(0, 1)]\n"
    assert "tqdm" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("count", [1, 3, 40])
def test_a_plan_is_drawn_with_a_mark_for_each_tensor_and_its_cost(count):
    equation, shapes = lattice(1, count, 7)
    plan = tenon.plan(equation, *shapes, shapes=True)
    titles = [title.text for title in ET.fromstring(plan._repr_svg_()).iterfind(".//{*}title")]
    costs = [float(title.split()[3]) for title in titles if title.startswith("step")]
    assert (len(titles), len(costs)) == (2 * count - 1, count - 1)
    assert sum(costs) == plan.cost


@pytest.mark.parametrize("subscripts", ["ijkl,ia,jb->abkl", "ijlk,ia,jb->ablk"])
def test_a_large_operand_is_read_once(subscripts):
    """Only the third axis is in no product alone, and leaves whole pages in each slice."""
    shapes = (100,) * 4, (100, 10), (100, 10)
    plan = tenon.Session(memory_limit="24M").plan(subscripts, *shapes, shapes=True)
    assert plan.slices
    assert set(plan.slices) <= {subscripts[2], "j"}


def queens(n):
    """A tensor for each square, and one for each line through it, with a bond along the line."""
    terms = []
    for i, j in itertools.product(range(n), repeat=2):
        terms.append([(i, j)])
        for way in [(0, 1), (1, 0), (1, 1), (1, -1)]:
            terms.append([(i, j, way), (i + way[0], j + way[1], way), (i, j)])
    holders = collections.Counter(label for term in terms for label in term)
    return terms + [[label] for label, count in holders.items() if count == 1]


def test_a_network_whose_first_orders_are_hopeless_is_searched_too():
    terms = queens(28)
    number = {label: i for i, label in enumerate({x: 0 for term in terms for x in term})}
    arguments = [x for term in terms for x in ((2,) * len(term), [number[x] for x in term])]
    assert tenon.plan(*arguments, (), shapes=True).cost < 2.0 ** (97 + 40)
