"""scikit-fem: the matrices of Stokes flow in a cube, with Taylor-Hood elements."""

from typing import Any

import skfem
from skfem.helpers import ddot, div, sym_grad


def viscosity(u: Any, v: Any, _: object) -> Any:
    return 2 * ddot(sym_grad(u), sym_grad(v))


def continuity(u: Any, q: Any, _: object) -> Any:
    return div(u) * q


velocity = skfem.Basis(skfem.MeshTet().refined(4), skfem.ElementVector(skfem.ElementTetP2()))
pressure = velocity.with_element(skfem.ElementTetP1())
a = skfem.BilinearForm(viscosity).assemble(velocity)
b = skfem.BilinearForm(continuity).assemble(velocity, pressure)
print(abs(a).sum() + abs(b).sum())
