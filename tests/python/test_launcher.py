"""`python -m tenon` beside plain `python`."""

import os
import py_compile
import re
import signal
import subprocess
import sys
import zipfile
from importlib.util import MAGIC_NUMBER

import pytest

SURROUNDINGS = """\
import atexit, sys
print(sys.argv, sys.path, __name__, globals().get("__file__"), __package__, __doc__)
print(list(globals()), sys.modules["__main__"].__dict__ is globals(), sys.stdin.read())
print(getattr(__loader__, "__name__", type(__loader__)), __spec__ and __spec__.origin)
print(sys._getframe().f_code.co_filename, globals().get("__cached__"))
atexit.register(lambda: print(list(globals())))
"""

CONTRACTS = """\
import numpy as np
a = np.ones((100, 100))
for _ in range(3):
    np.einsum("ij,jk", a, a)
np.einsum("i,i", a[0, :2], a[0, :2])
np.tensordot(a.astype("f2"), a.astype("f2"))
print("done")
"""


@pytest.fixture
def python(tmp_path):
    def run(*words, stderr=subprocess.PIPE, **variables):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=os.environ | variables,
            input=SURROUNDINGS,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.fixture
def programs(tmp_path):
    """The same program in each form, in a directory, and behind links."""
    (tmp_path / "work/inner").mkdir(parents=True)
    for name in ("work/__main__.py", "work/p.py", "-p.py"):
        (tmp_path / name).write_text(SURROUNDINGS)
    for name in ("p.pyc", "compiled"):
        py_compile.compile(tmp_path / "work/p.py", tmp_path / name)
    (tmp_path / "link.py").symlink_to("work/__main__.py")
    (tmp_path / "link").symlink_to("work/inner")
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr("__main__.py", SURROUNDINGS)


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    "words",
    [
        ["work/__main__.py"],
        ["./work//p.py"],
        ["link.py", "--report", "-m", "--", "a b", ""],
        ["link/../p.py"],
        ["link/.."],
        ["--", "-p.py", "--"],
        ["p.pyc"],
        ["compiled"],
        ["work", "-h"],
        ["./work/"],
        ["work.zip", "x"],
        ["-m", "work", "--report"],
        ["-mwork.p", "-c"],
        ["-", "x"],
        ["-c", SURROUNDINGS, "-x"],
        [f"-c{SURROUNDINGS}"],
        ["-c", "--1"],
        ["-c", ""],
    ],
    ids=lambda words: " ".join(words)[:12],
)
def test_a_program_finds_what_it_would_under_python(python, words):
    expected = python(*words)
    assert expected[0] == 0
    assert python("-m", "tenon", *words) == expected


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize("option", ["-I", "-P", "-OO"][:: 1 if sys.version_info >= (3, 11) else 2])
@pytest.mark.parametrize(
    "words",
    [["link.py"], ["work"], ["work.zip"], ["-"], ["-c", SURROUNDINGS], ["-m", "work"]],
    ids=lambda words: words[0],
)
def test_the_interpreters_options_hold(python, option, words):
    assert python(option, "-m", "tenon", *words) == python(option, *words)


def test_the_interpreter_may_stay_for_a_session(python, tmp_path):
    (tmp_path / "program.py").write_text("x = 1\nraise SystemExit(3)")
    assert python("-i", "-m", "tenon", "program.py") == python("-i", "program.py")


@pytest.mark.parametrize(
    "words",
    [
        ["-m", "absent"],
        ["-m", "fails"],
        ["-c", "x = 1\nx / 0"],
        ["-c", "  print(1)"],
        ["."],
        [""],
        ["old.pyc"],
        ["cut.pyc"],
        ["fails.py"],
        ["fails.py/x"],
    ],
    ids=" ".join,
)
def test_errors_come_as_under_python_and_in_its_order(python, tmp_path, words):
    (tmp_path / "fails.py").write_text("print('first')\n1 / 0")
    (tmp_path / "old.pyc").write_bytes(bytes(32))
    (tmp_path / "cut.pyc").write_bytes(MAGIC_NUMBER + bytes(14))
    options = {"stderr": subprocess.STDOUT, "PYTHONUNBUFFERED": ""}
    assert python("-m", "tenon", *words, **options) == python(*words, **options)


STANDARD = {x for x in sys.stdlib_module_names - {*sys.builtin_module_names} if x[0] != "_"}


def write_modules(directory, names):
    """Python itself calls `threading._shutdown`."""
    directory.mkdir(exist_ok=True)
    for name in names:
        (directory / f"{name}.py").write_text(f"print('own {name}')\n_shutdown = int")


@pytest.mark.parametrize("directory", ["work", "work/added"])
def test_a_program_gets_its_own_modules_of_any_standard_name(python, tmp_path, directory):
    names = sorted(STANDARD)
    (tmp_path / "work").mkdir()
    (tmp_path / "work/p.py").write_text(f"""if True:
        import sys
        sys.path.insert(0, "work/added")
        for name in {names}:
            try:
                __import__(name)
            except (AttributeError, ImportError) as error:  # a frozen module needs one of these
                print(name, error)
    """)
    write_modules(tmp_path / directory, names)
    expected = python("work/p.py")
    assert expected[0] == 0
    assert "own token\n" in expected[1]
    assert python("-m", "tenon", "work/p.py") == expected


@pytest.mark.parametrize("is_first", [True, False])
def test_tenon_gets_the_standard_modules_all_the_same(python, tmp_path, is_first):
    """The program has its own of every module that NumPy does not need."""
    needed = python("-c", f"{CONTRACTS}import sys; print(*sys.modules)")[1].split()
    names = sorted(STANDARD - {*needed, "runpy"})  # which is frozen, and needs importlib
    write_modules(tmp_path / "work", names)
    imports = f"for name in {names}:\n    __import__(name)\n"
    (tmp_path / "work/p.py").write_text(imports * is_first + CONTRACTS + imports)
    status, output, report = python("-m", "tenon", "--report", "work/p.py")
    assert (status, output, "") == python("work/p.py")
    assert status == 0
    assert report.startswith("Tenon ran 3 ")


@pytest.mark.parametrize("launcher", [["-m", "tenon"], ["-Bmtenon"]], ids=" ".join)
@pytest.mark.parametrize("words", [["work/p.py"], ["-m", "work.p"], ["-c", CONTRACTS]], ids="pmc")
def test_the_working_directory_may_have_modules_of_standard_names(
    python, tmp_path, launcher, words
):
    """It has all but those that `python -m` needs itself, and those that NumPy would find there."""
    (tmp_path / "work").mkdir()
    (tmp_path / "work/loaded.py").write_text("import sys; print(*sys.modules)")
    (tmp_path / "work/p.py").write_text(CONTRACTS)
    needed = python("-m", "work.loaded")[1].split()
    if words != ["work/p.py"]:
        needed += python("-c", f"{CONTRACTS}import sys; print(*sys.modules)")[1].split()
    write_modules(tmp_path, STANDARD - {*needed, "nt", "msvcrt"})  # Windows has those two
    status, output, report = python(*launcher, "--report", *words)
    assert (status, output, "") == python(*words) == (0, "done\n", "")
    assert report.startswith("Tenon ran 3 ")


@pytest.mark.parametrize(("given", "expected"), [(None, "18"), ("22", "22")])
def test_openblas_gets_a_short_timeout_unless_the_user_has_chosen(
    python, monkeypatch, given, expected
):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    code = "import os, sys; print(os.environ['OPENBLAS_THREAD_TIMEOUT'], 'numpy' in sys.modules)"
    variables = {"OPENBLAS_THREAD_TIMEOUT": given} if given else {}
    assert python("-m", "tenon", "-c", code, **variables) == (0, f"{expected} False\n", "")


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
        ("import numpy as np\ntry: np.tensordot([1], [1, 2], 1)\nfinally: 1 / 0", 1),
        ("import sys\nsys.excepthook = lambda *x: print(x[2].tb_next)\n1 / 0", 1),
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
    if first.endswith("tenpy"):
        pytest.importorskip("tenpy")
    status, _, report = python("-m", "tenon", "--report", "-c", f"{first}\n{CONTRACTS}")
    assert (status, report[:12]) == (0, "Tenon ran 3 ")


def test_a_library_may_call_the_finders_by_keyword(python):
    """As Cirq does."""
    code = "import sys; print(*{x.find_spec('no', path=None, target=None) for x in sys.meta_path})"
    assert python("-m", "tenon", "-c", code) == (0, "None\n", "")


def test_the_report_tells_what_ran_where_and_what_was_left(python, tmp_path):
    (tmp_path / "program.py").write_text(CONTRACTS)
    status, output, report = python("-m", "tenon", "--report", "program.py")
    assert (status, output) == (0, "done\n")
    assert re.match(r"Tenon ran 3 calls in \S+ s, \d+% of the run, and left 1 contractions", report)
    assert re.search(r"^einsums +3 +[\d.]+ +\d+%$", report, re.M)
    assert re.search(r"^program.py:4 +numpy.einsum +3 +[\d.]+ +[\d.]+$", report, re.M)
    assert re.search(r"^program.py:6 .* an operand is of float16$", report, re.M)
    assert python("-m", "tenon", "program.py") == (0, "done\n", "")


def test_the_report_names_the_programs_own_lines_and_each_kind(python, tmp_path):
    lines = "x = np.ones((900, 900))", "np.roll(x.T, 1)", "np.mean(x)", "np.kron(x, x[:2, :2])"
    (tmp_path / "program.py").write_text("\n".join(["import numpy as np", *lines]))
    report = python("-m", "tenon", "--report", "program.py")[2]
    assert set(re.findall(r"^(\w+) +\d+ +[\d.]+ +\d+%$", report, re.M)) == {
        "copies",
        "sums",
        "arithmetic",
    }
    assert set(re.findall(r"^(\S+:\d+) ", report, re.M)) == {f"program.py:{n}" for n in (3, 4, 5)}
    assert re.match(
        r"Tenon checked \d+ calls .* None differed",
        python("-m", "tenon", "--check", "program.py")[2],
    )


@pytest.mark.parametrize(
    "words", [[], ["--report"], ["--reprot", "x.py"], ["-m"], ["--"], ["-u", "x.py"]]
)
def test_a_bad_command_line_gets_the_usage(python, words):
    status, output, message = python("-m", "tenon", *words)
    assert (status, output) == (2, "")
    assert message.startswith("usage: python -m tenon")
