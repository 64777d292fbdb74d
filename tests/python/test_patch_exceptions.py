"""Only Tenon's own refusal hands a call to the original, and nothing is off silently."""

import functools
import signal
import subprocess
import sys

import cotengra
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from patching import report_of

import tenon


@pytest.fixture
def alarm():
    """Has a handler raise an exception after so many seconds."""

    def start(seconds, kind):
        def handler(*_):
            raise kind("from the handler")

        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)

    previous = signal.getsignal(signal.SIGALRM)
    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("kind", [TimeoutError, ValueError, TypeError])
def test_a_handlers_exception_reaches_the_program_and_out_is_written_at_most_once(alarm, kind):
    """Each size is new, so the signal meets the probe, the planner and the kernels in turn."""
    for step, seconds in enumerate(np.geomspace(2e-5, 1e-2, 12)):
        shift = np.roll(np.eye(800 + step), 1, 0)
        x = np.arange(float(shift.size)).reshape(shift.shape)
        allowed = [x[0, 0], x[-1, 0]]
        with tenon.patch(), pytest.raises(kind, match="from the handler"):  # noqa: PT012
            alarm(seconds, kind)
            np.einsum("ij,jk->ik", shift, x, out=x)
            signal.sigtimedwait([signal.SIGUSR1], 2)
        assert x[0, 0] in allowed


def test_ctrl_c_stops_a_patched_einsum_that_has_a_new_result(run_python):
    """The log says that the product failed, so it did not run to its end."""
    code = """if True:
        import signal, numpy as np, tenon
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        a = np.ones((12_000, 12_000), "f")
        with tenon.patch():
            signal.setitimer(signal.ITIMER_REAL, 1)
            np.einsum("ij,jk->ik", a, a)
    """
    done = run_python(code, TENON_VERBOSE="1", TENON_NUM_THREADS="1")
    assert "KeyboardInterrupt" in done.stderr
    assert " failed\n" in done.stderr


@pytest.mark.parametrize("variable", ["TENON_NUM_THREADS", "TENON_ISA", "TENON_MEMORY_LIMIT"])
def test_a_bad_setting_is_an_error(run_python, variable, monkeypatch):
    monkeypatch.setenv(variable, "most")
    code = "import numpy; numpy.einsum('ij,jk', *numpy.ones((2, 99, 99))); print('ran')"
    done = subprocess.run([sys.executable, "-m", "tenon", "-c", code], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert variable.encode() in done.stderr
    path = list(sys.meta_path)
    with pytest.raises(ValueError, match=variable):
        tenon.patch()
    assert sys.meta_path == path


def test_sizes_are_taken_as_people_write_them():
    assert tenon.Session(memory_limit=2**30 / 3).info()["memory_limit"] == 2**30 // 3
    assert tenon.Session(memory_limit=1e9).info()["memory_limit"] == 10**9


def test_a_network_of_cotengras_is_one_call():
    x = np.ones((40, 40))
    result, report = report_of(lambda: cotengra.array_contract([x, x, x], ["ij", "jk", "kl"], "il"))
    assert_array_equal(result, 1600 * x)
    assert report.startswith("Tenon ran 1 calls")
    assert "left 0 " in report


def test_a_function_that_has_gained_a_decorator_is_patched_behind_it(monkeypatch):
    module, calls = sys.modules["cotengra.contract"], []
    inner = module.tensordot

    @functools.wraps(inner)
    def decorated(*arguments):
        calls.append(1)
        return inner(*arguments)

    monkeypatch.setattr(module, "tensordot", decorated)
    x = np.ones((40, 40))
    report = report_of(lambda: module.tensordot(x, x, ((1,), (0,))))[1]
    assert "cotengra.tensordot" in report
    assert calls == [1]


def test_a_thread_may_be_importing_while_another_patches(run_python, tmp_path):
    """Here threadpoolctl is slow to load, and its importer then needs the patch."""
    (tmp_path / "threadpoolctl.py").write_text(
        f"import time\nstarted.set()\ntime.sleep(1)\nexec(open({threadpoolctl.__file__!r}).read())"
    )
    code = f"""if True:
        import builtins, sys, threading, tenon
        sys.path.insert(0, "{tmp_path}")
        sys.modules.pop("threadpoolctl", None)
        builtins.started = threading.Event()
        tenon.patch()
        threading.Thread(target=__import__, args=["threadpoolctl"]).start()
        started.wait()
        import opt_einsum
    """
    done = run_python(code)
    assert done.returncode == 0, done.stderr


def test_the_report_names_a_function_that_could_not_be_patched(monkeypatch):
    module = sys.modules["cotengra.contract"]
    inner = module.tensordot
    monkeypatch.setattr(module, "tensordot", lambda *arguments: inner(*arguments))
    monkeypatch.delattr(module, "einsum")
    report = report_of(lambda: None)[1]
    assert "Not patched: cotengra.contract.tensordot: it is a closure." in report
    assert "Not patched: cotengra.contract.einsum: this version lacks it." in report
