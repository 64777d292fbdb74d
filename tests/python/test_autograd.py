"""einsum and tensordot as operators of PyTorch's."""

import io
import itertools
import pickle
from functools import partial

import equations
import numpy as np
import pytest
from versions import needs

import tenon

torch = pytest.importorskip("torch")
from torch.autograd import forward_ad, gradcheck, gradgradcheck  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import tenon.torch  # noqa: E402

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),  # of PyTorch's own modules
    pytest.mark.filterwarnings("ignore:Torchinductor does not support code generation for complex"),
]


def leaves(*shapes, dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(x, dtype=dtype, generator=generator).requires_grad_() for x in shapes]


def cases(rng, dtype, repeats):
    for count, _ in itertools.product((1, 2, 3, 4), range(repeats)):
        terms, output, shapes = equations.draw(rng, count)
        yield f"{','.join(terms)}->{output}", leaves(*shapes, dtype=dtype)


def value_and_gradients(function, operands):
    result = function(*operands)
    (cotangent,) = leaves(result.shape, dtype=result.dtype)
    return result, torch.autograd.grad(result, operands, cotangent.detach())


DTYPES = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


@DTYPES
def test_gradients_are_pytorchs(rng, dtype):
    for subscripts, operands in cases(rng, dtype, 50):
        operands = [x.conj() if rng.random() < 0.3 else x for x in operands]
        assert_close(
            *(
                value_and_gradients(partial(lib.einsum, subscripts), operands)
                for lib in (tenon, torch)
            )
        )


@DTYPES
def test_gradcheck_and_gradgradcheck(rng, dtype):
    for subscripts, operands in cases(rng, dtype, 4):
        function, options = (
            partial(tenon.einsum, subscripts),
            {"fast_mode": True, "check_batched_grad": True},
        )
        assert gradcheck(
            function, operands, check_forward_ad=True, check_batched_forward_grad=True, **options
        )
        assert gradgradcheck(function, operands, check_fwd_over_rev=True, **options)


@DTYPES
def test_opcheck(rng, dtype):
    for subscripts, operands in cases(rng, dtype, 1):
        torch.library.opcheck(torch.ops.tenon.einsum, (subscripts, operands, []))
        plain = [x.detach() for x in operands]
        arguments = subscripts, plain, torch.einsum(subscripts, *plain), [True] * len(plain), []
        torch.library.opcheck(torch.ops.tenon.einsum_backward, arguments)


def test_operands_of_mixed_dtypes_get_gradients_of_their_own():
    x, y = leaves((2, 3), (3, 4), dtype=torch.float32)
    (z,) = leaves((4, 2), dtype=torch.complex128)
    ours = value_and_gradients(partial(tenon.einsum, "ab,bc,cd"), [x, y, z])
    assert_close(ours, value_and_gradients(lambda x, y, z: x.to(z) @ y.to(z) @ z, [x, y, z]))


def test_the_gradients_of_a_trace_and_of_a_broadcast():
    (z,) = leaves((3, 3), dtype=torch.complex64)
    assert_close(torch.autograd.grad(tenon.einsum("ii->", z).real, z)[0], torch.eye(3).to(z))
    x, y = leaves(4, 1)
    tenon.einsum("i,i", x, y).backward()
    assert_close((x.grad, y.grad), (y.expand(4), x.sum(0, keepdim=True)))


def test_a_tangent_is_carried():
    x, y, tangent = (t.detach() for t in leaves((2, 3), 3, (2, 3)))
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, tangent)
        assert_close(forward_ad.unpack_dual(tenon.einsum("ij,j", dual, y)).tangent, tangent @ y)
        with pytest.raises(TypeError, match="has a tangent"):
            tenon.vdot(dual, x)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@needs("torch", "2.6")
def test_a_tangent_is_carried_within_a_compiled_graph(backend):
    jacobian = torch.func.jacfwd(lambda x: tenon.einsum("i,i", x, x) + x.sum())
    compiled = torch.compile(jacobian, backend=backend, fullgraph=True)
    assert compiled(torch.tensor([1.0, 2, 3])).tolist() == [3, 5, 7]


def loss(einsum, x, y):
    return einsum("ij,jk,ki->i", x.sin(), y, x.T).square().sum()


func = torch.func


@pytest.mark.parametrize(
    "transform",
    [
        func.grad,
        func.hessian,
        func.functionalize,
        lambda f: func.jacfwd(func.jacfwd(f)),
        lambda f: func.jacrev(func.jacfwd(f)),
        lambda f: func.jacrev(func.jacrev(f)),
        lambda f: lambda x, y: func.vmap(func.grad(f), (2, None))(torch.stack([x, 2 * x], 2), y),
        lambda f: (
            lambda x, y: func.grad(lambda y: func.vmap(f, (None, 0))(x, y).sum())(
                torch.stack([y, -y])
            )
        ),
        lambda f: lambda x, y: torch.autograd.functional.hessian(f, (x, y), vectorize=True),
    ],
)
def test_transforms(transform):
    x, y = (t.detach() for t in leaves((2, 3), (3, 3)))
    assert_close(*(transform(partial(loss, lib.einsum))(x, y) for lib in (tenon, torch)))


class Layer(torch.nn.Module):
    def __init__(self, lib):
        super().__init__()
        self.lib, self.weights = lib, torch.nn.ParameterList(leaves((4, 5), (5, 3)))

    def forward(self, x):
        y = self.lib.einsum("...i,ij,jk->...k", x, *self.weights).tanh()
        y = self.lib.einsum(y, [0, 1], self.weights[1], [2, 1], [0, 2])
        return self.lib.tensordot(
            self.lib.einsum("bj,ij", [y, self.weights[0]]), x, dims=([0], [0])
        )


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile_with_one_graph_for_every_batch(backend):
    torch.compiler.reset()
    compiled = torch.compile(Layer(tenon), fullgraph=True, dynamic=True, backend=backend)
    for batch in (6, 9):
        with torch._dynamo.config.patch(error_on_recompile=True):
            got = value_and_gradients(compiled, leaves((batch, 4)))
        assert_close(got, value_and_gradients(Layer(torch), leaves((batch, 4))))


def test_compile_may_be_the_first_to_call(run_python):
    code = """if True:
        import sys, tenon
        assert "torch" not in sys.modules
        import torch
        session = tenon.Session()
        def f(x):
            return tenon.einsum("ij,kj", x, x, alpha=2) + session.tensordot(x, x, ([1], [1]))
        x = torch.ones(2, 3)
        assert (torch.compile(f, fullgraph=True, backend="eager")(x) == 9).all()
    """
    done = run_python(code)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_can_be_saved_and_trained(strict):
    shapes, file = ({0: torch.export.Dim("batch")},), io.BytesIO()
    example = (leaves((6, 4))[0].detach(),)
    torch.export.save(
        torch.export.export(Layer(tenon), example, dynamic_shapes=shapes, strict=strict), file
    )
    modules = torch.export.load(file).module(), Layer(torch)
    assert_close(*(value_and_gradients(module, leaves((9, 4))) for module in modules))


@pytest.mark.parametrize("trace", [lambda f, x: make_fx(f)(x), torch.jit.trace])
def test_a_trace_takes_new_inputs(trace):
    def square(x):
        return (
            tenon.einsum("ij,jk", x, x)
            + tenon.tensordot(x, x, 1)
            + plan(x, x, out=torch.empty(3, 3))
        )

    x = torch.ones(3, 3)
    plan = tenon.plan("ij,jk", x, x)
    assert_close(trace(square, x)(2 * x), 36 * x)
    with pytest.raises(TypeError, match="being traced"):
        trace(lambda x: tenon.transpose(x), x)


@pytest.mark.parametrize("subscripts", ["ij,jk", "ij,jk,kl", "ij,ij->ij", "ij->j"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_autocast_lowers_what_it_does_for_pytorch(subscripts, dtype):
    operands = leaves(*[(4, 4)] * (subscripts.count(",") + 1), dtype=dtype)
    with torch.autocast("cpu"):
        ours, theirs = (lib.einsum(subscripts, *operands) for lib in (tenon, torch))
    assert_close(ours, theirs, atol=0.1, rtol=0.02)
    assert torch.autograd.grad(ours.sum(), operands)[0].dtype == dtype


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant):
    from torch.utils.checkpoint import checkpoint

    (x,), (y,) = leaves((6, 4)), leaves((6, 4))
    checkpoint(Layer(tenon), x, use_reentrant=reentrant).sum().backward()
    Layer(torch)(y).sum().backward()
    assert_close(x.grad, y.grad)


def test_saved_tensors_may_come_back_in_another_layout():
    operands = [x.mT for x in leaves((40, 50), (60, 40), (70, 60))]
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.contiguous, lambda x: x):
        ours = value_and_gradients(partial(tenon.einsum, "ab,bc,cd"), operands)
    assert_close(ours, value_and_gradients(partial(torch.einsum, "ab,bc,cd"), operands))


def test_only_an_operand_that_a_gradient_needs_must_stay_as_it_is():
    (x,), weight = leaves(3), torch.ones(3, dtype=torch.float64)
    y = 2 * x
    result = tenon.einsum("i,i", y, weight)
    y += 1
    result.backward(retain_graph=True)
    weight += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward()


def test_the_other_arguments_have_gradients_too():
    x, alpha, old = leaves((2, 3), (), 2)
    assert gradcheck(
        lambda x, a, c: tenon.einsum("ij->i", x, alpha=a, beta=2, out=c.clone()), (x, alpha, old)
    )
    assert_close(
        torch.autograd.grad(tenon.einsum("ij->", x.detach(), alpha=alpha), alpha)[0], x.sum()
    )
    assert tenon.einsum("ij->ij", x, order="F").stride() == (1, 2)
    assert tenon.einsum("ij->", x * torch.nan, alpha=0) == 0
    with pytest.raises(TypeError, match="alpha requires gradients"):
        tenon.axpby(alpha, np.ones(2), 1, np.ones(2))
    with pytest.raises(TypeError, match="cannot cast"):
        tenon.einsum("ij->", x, dtype=torch.float32)


def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        out = tenon.einsum("ij->i", torch.ones(2, 3), out=torch.zeros(2))
    with pytest.raises(RuntimeError, match="inference tensor"):
        tenon.einsum("ij->i", torch.ones(2, 4), out=out)
    assert out.tolist() == [3, 3]


def test_operands_and_results_stay_resizable():
    x, out = torch.ones(50_000), torch.ones(50_000)
    result = tenon.einsum("i,i->i", x, x)
    tenon.einsum("i->i", x, out=out), tenon.axpby(1, x, 1, out), tenon.vdot(x, x)
    assert [len(t.resize_(99_000)) for t in (x, out, result)] == [99_000] * 3


@pytest.mark.parametrize("tracked", [False, True])
def test_pytorchs_ways_to_write_a_call(tracked):
    x, y = (t.requires_grad_(tracked) for t in leaves((2, 3, 4), (4, 1), dtype=torch.float32))
    assert tenon.einsum("abc,cd", x, y, dtype=torch.float64).dtype == torch.float64
    for arguments in (
        ("abc,cd", [x, y]),
        ("abc->c", (x,)),
        ("...c,cd->d", x, y),
        (x, [..., 0], [0]),
    ):
        assert_close(tenon.einsum(*arguments), torch.einsum(*arguments))
    for dims in (1, torch.tensor(1), ([2, 0], [0, 1]), torch.tensor([[2], [0]])):
        assert_close(tenon.tensordot(x, y, dims=dims), torch.tensordot(x, y, dims))
    assert tenon.einsum("abc,cd->dba", x.mT.contiguous().mT, y.expand(4, 5)).is_contiguous()


def test_a_list_of_tensors_is_one_operand_where_the_subscripts_say_so():
    assert tenon.einsum("ij->j", [torch.ones(2)] * 3).tolist() == [3, 3]


def test_a_subclass_is_kept():
    class Tagged(torch.Tensor):
        pass

    assert type(tenon.einsum("i,i", torch.ones(2).as_subclass(Tagged), torch.ones(2))) is Tagged


def test_the_functions_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(tenon.einsum)) is tenon.einsum


def test_pytorchs_thread_count_is_a_cap(run_python):
    code = """if True:
        import tenon, torch
        x = torch.ones(600, 600, requires_grad=True)
        def work(*_):
            tenon.einsum("ij,jk", x, x).sum().backward()
            tenon.axpby(1, x.detach(), 1, torch.ones(600, 600))
            return 0
        torch.set_num_threads(2)
        work()
        options = {"num_workers": 1, "collate_fn": work, "multiprocessing_context": "fork"}
        list(torch.utils.data.DataLoader([0], **options))
        torch.set_num_threads(1)
        work()
    """
    done = run_python(code, TENON_NUM_THREADS="2", TENON_VERBOSE="1")
    threads = [
        line.split("threads=")[1][0] for line in done.stderr.splitlines() if "threads=" in line
    ]
    assert (threads[0], threads[3:]) == ("2", ["1"] * 6), done.stderr
