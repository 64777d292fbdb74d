"""`python -m tenon` beside plain `python`."""

import os
import re
import signal
import subprocess
import sys
import zipfile

import pytest

SURROUNDINGS = """\
import sys
print(sys.argv, sys.path[:2], __name__, globals().get("__file__"), __package__)
print(sorted(globals()), sys.modules["__main__"].__dict__ is globals(), sys.stdin.read())
"""

CONTRACTS = """\
import numpy as np
a = np.ones((100, 100))
for _ in range(3):
    np.einsum("ij,jk", a, a)
np.einsum("i,i", a[0, :2], a[0, :2])
np.einsum("ij,jk", a.astype("f2"), a.astype("f2"))
print("done")
"""


@pytest.fixture
def python(tmp_path):
    def run(*words, **variables):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=os.environ | variables,
            input=SURROUNDINGS,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    "words",
    [
        ["work/__main__.py"],
        ["link.py", "--report", "-m", "--", "a b", ""],
        ["work", "-h"],
        ["work.zip", "x"],
        ["-m", "work", "--report"],
        ["-mwork", "-c"],
        ["-", "x"],
        ["-c", SURROUNDINGS, "-x"],
    ],
    ids=lambda words: words[0],
)
def test_a_program_finds_what_it_would_under_python(python, tmp_path, words):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/__main__.py").write_text(SURROUNDINGS)
    (tmp_path / "link.py").symlink_to("work/__main__.py")
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr("__main__.py", SURROUNDINGS)
    expected = python(*words)
    assert expected[0] == 0
    assert python("-m", "tenon", *words) == expected


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("raise SystemExit(7)", 7),
        ("raise SystemExit('why')", 1),
        ("def f():\n    1 / 0\nf()", 1),
        ("x = (", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("import numpy as np\nnp.tensordot(np.ones(3), np.ones(4), 1)", 1),
        ("import numpy as np\nnp.einsum('ij,jk->iz', *[np.ones((99, 99))] * 2)", 1),
        ("import atexit\nx = 5\natexit.register(lambda: print(x))", 0),
        (None, 2),
    ],
)
def test_a_program_ends_as_it_would_under_python(python, tmp_path, code, status):
    if code:
        (tmp_path / "program.py").write_text(code)
    expected = python("program.py")
    assert expected[0] == status
    assert python("-m", "tenon", "program.py") == expected


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_child_processes(python, tmp_path, method):
    (tmp_path / "program.py").write_text(f"""if True:
        import multiprocessing, numpy as np
        def work(k):
            return np.einsum("ij,jk", *[np.full((200, 200), k / 1)] * 2)[0, 0]
        if __name__ == "__main__":
            work(1)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(*pool.map(work, [1, 2]))
    """)
    status, output, report = python("-m", "tenon", "--report", "program.py")
    assert (status, output, report.count("Tenon ran")) == (0, "200.0 800.0\n", 1)


@pytest.mark.parametrize("imports", ["os", "numpy"])
def test_it_imports_no_library_that_the_program_does_not(python, imports):
    code = f"""if True:
        import sys, {imports}
        names = {{x.partition(".")[0] for x in sys.modules}}
        print(sorted(names - sys.stdlib_module_names - {{"tenon"}}))
    """
    assert python("-m", "tenon", "-c", code) == python("-c", code)


def test_a_program_may_set_up_its_threads_and_import_tenon(python):
    code = """if True:
        import os
        os.environ["OMP_NUM_THREADS"] = "1"
        import threadpoolctl, numpy, tenon
        numpy.tensordot(numpy.ones((9, 9)), numpy.ones((9, 9)))
        found = {x["user_api"]: x["num_threads"] for x in threadpoolctl.threadpool_info()}
        print(found["tenon"], found["blas"], tenon.einsum("i->", [1.0, 2]))
    """
    assert python("-m", "tenon", "-c", code) == (0, "1 1 3.0\n", "")


@pytest.mark.parametrize(
    "first", ["from tenon import einsum", "import tenon.blocks", "import tenon.tenpy"]
)
def test_a_program_may_import_tenon_before_numpy(python, first):
    status, _, report = python("-m", "tenon", "--report", "-c", f"{first}\n{CONTRACTS}")
    assert (status, report[:12]) == (0, "Tenon ran 3 ")


def test_the_report_tells_what_ran_where_and_what_was_left(python, tmp_path):
    (tmp_path / "program.py").write_text(CONTRACTS)
    status, output, report = python("-m", "tenon", "--report", "program.py")
    assert (status, output) == (0, "done\n")
    assert re.match(r"Tenon ran 3 contractions in \S+ s, and left 2 to the originals", report)
    assert re.search(r"^program.py:4 +numpy.einsum +3 +[\d.]+ +[\d.]+$", report, re.M)
    assert re.search(r"^program.py:5 +numpy.einsum +1 +[\d.]+ +too small to gain$", report, re.M)
    assert re.search(r"^program.py:6 .* an operand is of float16$", report, re.M)
    assert python("-m", "tenon", "program.py") == (0, "done\n", "")


@pytest.mark.parametrize("words", [[], ["--report"], ["--reprot", "x.py"], ["-m"]])
def test_a_bad_command_line_gets_the_usage(python, words):
    status, output, message = python("-m", "tenon", *words)
    assert (status, output) == (2, "")
    assert message.startswith("usage: python -m tenon")
