"""Files that earlier releases wrote, by stored/make.py. Each is loaded in a fresh process."""

import json
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "stored"


def each(pattern):
    paths = sorted(STORED.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda x: str(x.relative_to(STORED)))


def record_of(path):
    return json.loads((path.parent / "plans.json").read_text())[path.name.split(".")[0]]


@pytest.fixture
def check(run_python):
    def run(code):
        done = run_python(code)
        assert done.returncode == 0, done.stderr

    return run


@each("*/*.pickle")
def test_a_plan_keeps_its_fields_and_runs(check, path):
    record = record_of(path)
    library, _, dtype = record["dtype"].rpartition(".")
    if library:
        pytest.importorskip(library)
        if np.__version__.startswith("1."):
            pytest.skip("NumPy 1 reads no aligned record's dtype that NumPy 2 has pickled")
    check(f"""if True:
        import json, pickle
        plan = pickle.load(open({str(path)!r}, "rb"))

        import numpy as np, tenon
        assert type(plan) is tenon.Plan
        for name, value in {record["fields"]!r}.items():
            assert json.loads(json.dumps(getattr(plan, name))) == value, name
        assert plan.subscripts in str(plan) and "<svg" in plan.svg()

        rng = np.random.default_rng(1)
        values = [rng.integers(-3, 4, shape) for shape in plan.shapes]
        if "complex" in {dtype!r}:
            values = [x + 1j * rng.integers(-3, 4, x.shape) for x in values]
        if {library!r}:
            import torch
            operands = [torch.tensor(x, dtype=getattr(torch, {dtype!r})) for x in values]
        else:
            assert plan.dtype == {dtype!r}
            operands = [x.astype({dtype!r}) for x in values]
        expected = np.einsum(plan.subscripts.replace("\\u03b1", "a"), *values)
        assert expected.any()
        again = pickle.loads(pickle.dumps(plan))
        assert again == plan
        for result in (plan(*operands), again(*operands)):
            assert result.dtype == operands[0].dtype and result.tolist() == expected.tolist()
    """)


@each("*/sliced.*.pickle")
def test_a_plan_has_gradients(check, path):
    pytest.importorskip("torch")
    check(f"""if True:
        import pickle, torch
        plan = pickle.load(open({str(path)!r}, "rb"))
        torch.manual_seed(1)
        inputs = [torch.randint(-3, 4, x).double().requires_grad_() for x in plan.shapes]
        actual = torch.autograd.grad(plan(*inputs), inputs)
        expected = torch.autograd.grad(torch.einsum(plan.subscripts, *inputs), inputs)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    """)


PROGRAMS = {
    "forward": ("tenon.einsum", "[torch.einsum('ik,kl,jk->lij', a @ b, c, b)]"),
    "backward": ("tenon.einsum_backward", "[a @ (b @ c).T, (a @ b).T @ a]"),
}


@each("*/torch-*/*.pt*")
def test_a_pytorch_program_keeps_its_values_and_gradients(check, path):
    torch = pytest.importorskip("torch")
    writer = path.parent.name.removeprefix("torch-")
    if torch.__version__ < writer:
        pytest.skip("a later PyTorch wrote it")
    if path.suffix == ".pt2" and writer == "2.5" and torch.__version__ >= "2.6":
        pytest.skip("PyTorch reads no program that 2.5 has exported")
    operator, formula = PROGRAMS[path.stem]
    load = "torch.jit.load(path)" if path.suffix == ".pt" else "torch.export.load(path).module()"
    check(f"""if True:
        import torch, tenon.torch
        path = {str(path)!r}
        program = {load}
        assert {operator!r} in program.code

        torch.manual_seed(1)
        shapes = (2, 3), (3, 4), (4, 3)
        a, b, c = inputs = [torch.randint(-3, 4, x).double().requires_grad_() for x in shapes]

        def with_gradients(results):
            loss = sum(x.square().sum() for x in results)
            return [*results, *torch.autograd.grad(loss, inputs)]

        results = program(*inputs)
        actual = with_gradients(results if isinstance(results, tuple) else [results])
        torch.testing.assert_close(actual, with_gradients({formula}), rtol=0, atol=0)
    """)
