"""PySCF: the first ionization energy of carbon monoxide, by ADC(3)."""

from pyscf import adc, gto

field = gto.M(atom="C 0 0 0; O 0 0 1.128", basis="aug-cc-pvtz", verbose=0).RHF().run(conv_tol=1e-12)
solver = adc.ADC(field).set(method="adc(3)", conv_tol=1e-12, compute_properties=False)
print(solver.kernel(nroots=1)[0][0])
