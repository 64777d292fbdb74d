"""The manual's Python examples run, its reference is current, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {x.name: x for x in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)
HOSTS = {
    "jax.md": ["jaxlib"],
    "networks.md": ["dask"],
    "orders.md": ["opt_einsum"],
    "python.md": ["dask"],
    "pytorch.md": ["torch"],
}


def run(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def examples(page):
    return "".join(EXAMPLE.findall(PAGES[page].read_text()))


@pytest.mark.parametrize("page", sorted(x for x in PAGES if examples(x) and x != "onnxruntime.md"))
def test_the_examples_of_a_page_run_in_turn(page, tmp_path):
    for host in HOSTS.get(page, ()):
        pytest.importorskip(host)
    run("-c", examples(page), cwd=tmp_path)


def test_the_reference_is_what_the_docstrings_give():
    for host in ("dask", "tenpy"):
        pytest.importorskip(host)
    assert run(ROOT / "docs/reference.py") == PAGES["reference.md"].read_text()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            heads = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in heads]
