"""Unedited functions under torch.compile and the patch."""

import subprocess
import sys

import pytest

import tenon

torch = pytest.importorskip("torch")

pytestmark = [
    pytest.mark.filterwarnings("ignore:::torch"),
    pytest.mark.skipif(torch.__version__ < "2.7", reason="it cannot compile torch.einsum"),
]


def whole(*shape):
    return torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(1)).double()


def layer(x, w):
    y = torch.einsum("ikc,jkc->ijc", x, w)
    return y, y.permute(2, 0, 1).view(-1), torch.tensordot(x, w, ([0, 2], [0, 2]))


def operators_in(function, *operands):
    with torch.profiler.profile() as profile:
        results = function(*operands)
    calls = [x for x in profile.events() if x.name == "tenon::einsum"]
    return results, sum(x.cpu_parent not in calls for x in calls)


def test_a_compiled_function_gets_the_operator_and_keeps_its_strides():
    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for rows in (64, 70):
        x, w = (whole(rows, 48, 24).requires_grad_() for _ in range(2))
        with tenon.patch(), torch._dynamo.config.patch(error_on_recompile=rows > 64):
            compiled(x, w)
            results, count = operators_in(compiled, x, w)
        assert count == 2
        for got, right in zip(results, layer(x, w), strict=True):
            torch.testing.assert_close(got, right, rtol=0, atol=0, check_stride=True)
        slopes = (torch.autograd.grad(y[0].sum() + y[2].sum(), x) for y in (results, layer(x, w)))
        torch.testing.assert_close(*slopes, rtol=0, atol=0)
    assert torch._inductor.config.pre_grad_custom_pass is None


def test_small_and_plain_products_stay_with_pytorch():
    def products(x, y):
        return torch.einsum("ij,jk->ik", x, x), torch.einsum("ikc,jkc->ijc", y, y)

    operands = whole(256, 256), whole(4, 4, 4)
    with tenon.patch():
        compiled = torch.compile(products, fullgraph=True)
        compiled(*operands)
        assert operators_in(compiled, *operands)[1] == 0


def test_an_export_does_not_name_tenon():
    class Layer(torch.nn.Module):
        def forward(self, x, w):
            return layer(x, w)

    with tenon.patch():
        program = torch.export.export(Layer(), (whole(64, 48, 24), whole(64, 48, 24)))
    assert "tenon" not in program.graph_module.code


def test_a_second_process_can_use_what_the_first_has_cached(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import torch\n"
        "x = torch.ones(64, 48, 24)\n"
        "y = torch.compile(lambda x: torch.einsum('ikc,jkc->ijc', x, x))(x)\n"
        "assert (y == 48).all()\n"
    )
    for launcher in (["-m", "tenon"], ["-m", "tenon"], []):
        subprocess.run([sys.executable, *launcher, program], check=True)
