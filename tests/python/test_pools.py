"""Tenon beside the OpenBLAS in SciPy's wheel, which has a pool of its own."""

from importlib.metadata import files

import pytest

LIBRARY = next((x.locate() for x in files("scipy") if "libscipy_openblas" in x.name), None)

pytestmark = pytest.mark.skipif(not LIBRARY, reason="SciPy is not from its wheel")


def test_the_blas_engine_works_once_it_is_loaded_globally(run_python):
    code = f"""if True:
        import ctypes, numpy as np, scipy.linalg
        ctypes.CDLL("{LIBRARY}", ctypes.RTLD_GLOBAL)
        import tenon
        a = np.ones((300, 300))
        print(np.unique(tenon.Session(engine="blas").einsum("ij,jk", a, a)))
    """
    assert run_python(code).stdout == "[300.]\n"


@pytest.mark.parametrize(
    ("variables", "timeouts"),
    [({}, "18 28"), ({"OPENBLAS_THREAD_TIMEOUT": "22"}, "22 22")],
)
@pytest.mark.parametrize("first", ["pass", "import scipy.linalg"])
def test_a_patch_shortens_its_spinning_unless_the_user_has_chosen(
    run_python, variables, timeouts, first
):
    code = f"""if True:
        import ctypes, os, numpy as np, tenon
        {first}
        with tenon.patch():
            from scipy.linalg import blas
            timeout = ctypes.CDLL("{LIBRARY}").openblas_thread_timeout
            a = np.ones((300, 300))
            print(blas.dgemm(1, a, a).min(), timeout(), end=" ")
        is_inherited = os.system("test -z $OPENBLAS_THREAD_TIMEOUT") > 0
        print(timeout(), blas.dgemm(1, a, a).min(), is_inherited)
    """
    assert run_python(code, **variables).stdout == f"300.0 {timeouts} 300.0 {bool(variables)}\n"


def test_patching_is_safe_while_another_thread_is_in_it(run_python):
    code = """if True:
        import threading, time, numpy as np, scipy.linalg, tenon
        a, results = np.eye(400) * 2, set()
        def work():
            for _ in range(60):
                results.add(scipy.linalg.inv(a).trace())
                time.sleep(0.002)
        thread = threading.Thread(target=work)
        thread.start()
        while thread.is_alive():
            tenon.patch().undo()
        print(*results)
    """
    assert run_python(code).stdout == "200.0\n"
