"""PyTorch's features give what they do without Tenon, by name and under the patch. Each starts a
fresh process, in which Tenon's operators are not yet registered."""

import textwrap

import pytest

pytest.importorskip("torch")

PRELUDE = """
import torch, tenon
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
torch.manual_seed(0)
def leaves(*shapes):
    return [torch.randn(x, dtype=torch.float64, requires_grad=True) for x in shapes]
def reference(subscripts, *operands):
    return torch._VF.einsum(subscripts, operands)
def plans():
    return sum(n for name, n in tenon.default_session().stats().items() if "plan" in name)
"""
ROUTES = {"by name": "einsum = tenon.einsum\n", "patched": "tenon.patch()\neinsum = torch.einsum\n"}


@pytest.fixture
def check(run_python):
    def run(code, route="by name"):
        done = run_python(PRELUDE + ROUTES[route] + textwrap.dedent(code))
        assert done.returncode == 0, done.stderr

    return run


each_route = pytest.mark.parametrize("route", ROUTES)


@each_route
def test_a_second_derivative(check, route):
    code = """
        for n in (2, 50_000):
            x = torch.ones(n, requires_grad=True)
            (first,) = torch.autograd.grad(einsum("i,i", x, x), x, create_graph=True)
            assert first.tolist() == torch.autograd.grad(first.sum(), x)[0].tolist() == [2] * n
        assert plans()
    """
    check(code, route)


@each_route
def test_batched_gradients(check, route):
    code = """
        from torch.autograd.functional import hessian, jacobian
        x, w = leaves(3, (40, 40))
        def derivatives(einsum):
            def f(x):
                return einsum("ij,jk", w * x[0], w + x[1] * x[2]).sum(0)[:4]
            cotangents = torch.eye(4, dtype=torch.float64)
            return (
                torch.autograd.grad(f(x), x, cotangents, is_grads_batched=True),
                jacobian(f, x, vectorize=True),
                hessian(lambda x: f(x).sum(), x, vectorize=True),
            )
        assert_close(derivatives(einsum), derivatives(reference))
        assert plans()
    """
    check(code, route)


@each_route
def test_a_checkpoint_that_ends_in_an_einsum(check, route):
    code = """
        operands = leaves(*[(2, 40, 30)] * 3)
        def gradients(einsum):
            def attention(q, k, v):
                return einsum("bij,bjd->bid", einsum("bid,bjd->bij", q, k).softmax(-1), v)
            result = checkpoint(attention, *operands, use_reentrant=False)
            return torch.autograd.grad(result.square().sum(), operands)
        assert_close(gradients(einsum), gradients(reference))
    """
    check(code, route)


@each_route
def test_a_checkpoint_whose_passes_run_in_different_modes(check, route):
    code = """
        from torch.utils.flop_counter import FlopCounterMode
        for text, expected in (("nij,njk->nik", [60, 30]), ("nij,njk,nkl", [5400, 2700, 1800])):
            ones = torch.ones(1, 30, 30)
            operands = [(i * ones + 1).requires_grad_() for i in range(len(expected))]
            def block(*operands):
                return einsum(text, *operands).relu()
            with FlopCounterMode(display=False):
                result = checkpoint(block, *operands, use_reentrant=False)
            found = torch.autograd.grad(result.sum(), operands)
            assert [x.unique().item() for x in found] == expected, found
    """
    check(code, route)


@each_route
def test_compiled_autograd_after_an_eager_forward(check, route):
    code = """
        for subscripts in ("ij,jk", "ij,jk,kl"):
            operands = leaves(*[(40, 40)] * (subscripts.count(",") + 1))
            expected = torch.autograd.grad(reference(subscripts, *operands).sum(), operands)
            loss = einsum(subscripts, *operands).sum()
            assert plans()
            with torch._dynamo.config.patch(compiled_autograd=True):
                torch.compile(lambda: loss.backward(), backend="aot_eager")()
            assert_close(tuple(x.grad for x in operands), expected)
    """
    check(code, route)


def test_the_patched_function_itself_compiles(check, run_python):
    code = """
        x = torch.ones(40, 40)
        product = torch.compile(einsum, fullgraph=True, backend="aot_eager")
        assert (product("ij,jk", x, x) == 40).all()
        product = torch.compile(torch.tensordot, fullgraph=True, backend="aot_eager")
        assert (product(x, x, 1) == 40).all()
    """
    plain = run_python("import torch; einsum = torch.einsum" + textwrap.dedent(code))
    if "TorchInGraphFunctionVariable" in plain.stderr:
        pytest.skip("this PyTorch cannot compile its own einsum, as 2.5 and 2.6 cannot")
    check(code, "patched")


@each_route
def test_flops_are_counted_and_the_profiler_lists_the_call(check, route):
    code = """
        from torch.utils.flop_counter import FlopCounterMode
        x, y = leaves((30, 30), (30, 30))
        with FlopCounterMode(display=False) as counter:
            result = einsum("ij,jk", x, y)
            assert counter.get_total_flops() == 54_000
            result.sum().backward()
        assert counter.get_total_flops() == 3 * 54_000
        with torch.profiler.profile() as profile:
            einsum("ij,jk", x.detach(), y.detach())
        assert any(event.name.endswith("::einsum") for event in profile.events())
    """
    check(code, route)


def test_a_traced_call_keeps_its_wishes(check):
    code = """
        from torch.fx.experimental.proxy_tensor import make_fx
        x = torch.ones(4, 4)
        def arguments(**wishes):
            graph = make_fx(lambda x: einsum("ij,jk,kl,lm", x, x, x, x, **wishes))(x)
            assert (graph(x) == 64).all()
            return [list(n.args[2:]) for n in graph.graph.nodes if "tenon" in str(n.target)][0]
        assert arguments(optimize=("greedy", 8), effort="high") == [[], [], 8, "high"]
        assert arguments(optimize=["einsum_path", (1, 2), (0, 1, 2)]) == [[1, 2]]
        assert arguments(optimize=lambda *_: [(2, 3), (0, 1), (0, 1)]) == [[2, 3, 0, 1, 0, 1]]
        def f(x, n):
            y = einsum("ij,jk,kl", x, x, x, optimize=("greedy", n), effort="quick")
            return einsum("ij,jk,kl", x, y, x, optimize=[(1, 2), (0, 1)])
        compiled = torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager")
        assert (compiled(x, 8) == 256).all()
    """
    check(code)


@each_route
def test_an_undefined_cotangent_gives_no_gradient(check, route):
    code = """
        class Drop(torch.autograd.Function):
            forward = staticmethod(lambda ctx, x: x.clone())
            backward = staticmethod(lambda ctx, cotangent: None)
        x, y = leaves((40, 40), (40, 40))
        Drop.apply(einsum("ij,jk", x, y)).sum().backward()
        assert plans() and x.grad is None and y.grad is None
    """
    check(code, route)


def test_meta_tensors(check):
    code = """
        x = torch.ones(2, 3, device="meta", requires_grad=True)
        result = einsum("ij,kj", x, x) + tenon.tensordot(x, x.T, 1)
        result.sum().backward()
        assert (result.is_meta, result.shape, x.grad.shape) == (True, (2, 2), (2, 3))
    """
    check(code)


def test_the_written_order_is_kept_on_request(check):
    """In it the vectors cancel after rounding; in any cheaper one they do not."""
    code = """
        import torch.backends.opt_einsum
        torch.backends.opt_einsum.enabled = False
        a, b = torch.zeros(200, 200), torch.ones(200, 200)
        a[:, 0], a[:, 1], b[1, 0] = 2.0**24, 1, -1
        v = torch.zeros(200)
        v[0], v[2] = 1, -1
        assert torch.equal(einsum("ij,jk,k", a, b, v), reference("ij,jk,k", a, b, v))
        assert plans() and not torch.equal(a @ (b @ v), a @ b @ v)
    """
    check(code, "patched")


@each_route
def test_gradients_stay_in_range(check, route):
    code = """
        v, m = torch.full((300,), 1e20, requires_grad=True), torch.full((300, 300), 1e-30)
        result = einsum("i,ij,i->j", v, m.requires_grad_(), v)
        assert_close(result, torch.full((300,), 3e12), rtol=1e-5, atol=0)
        result.backward(torch.full((300,), 1e-20))
        assert_close(m.grad, torch.full((300, 300), 1e20), rtol=1e-5, atol=0)
        assert_close(v.grad, torch.full((300,), 6e-28), rtol=1e-5, atol=0)
    """
    check(code, route)


def test_a_diagonal_is_a_view_that_autograd_knows(check):
    code = """
        for dtype in (torch.float32, torch.bfloat16, torch.complex64, torch.int64):
            x = torch.ones(3, 2, 3, dtype=dtype)
            einsum("iji->ji", x.conj())[0] = 0
            assert torch.equal(x[:, 0], 1 - torch.eye(3, dtype=dtype)) and x._version == 1
        (w,) = leaves((3, 3))
        y = 2 * w
        einsum("ii->i", y).zero_()
        assert_close(torch.autograd.grad(y.sum(), w)[0], 2 - 2 * torch.eye(3, dtype=w.dtype))
    """
    check(code)
