"""PySCF: the correlation energy of triplet oxygen, by UCCSD."""

from pyscf import cc, gto

oxygen = gto.M(atom="O 0 0 0; O 0 0 1.208", basis="cc-pvtz", spin=2, verbose=0)
print(cc.UCCSD(oxygen.UHF().run(conv_tol=1e-12)).run(conv_tol=1e-10).e_corr)
