! Terms of a coupled-cluster doubles residual, on sections of one array. Prints its squared norm.
program residual
   use, intrinsic :: iso_fortran_env, only: int64, real64
   use tenon, only: einsum
   implicit none
   integer, parameter :: o = 4, v = 10, n = o + v, p = o + 1 ! p is the first virtual orbital
   real(real64), save :: eri(n, n, n, n), t(v, v, o, o), r(v, v, o, o)
   real(real64) :: norm
   integer(int64) :: x

   eri = reshape([(mod(x*x, 11_int64) - 5d0, x=0, n**4 - 1)], [n, n, n, n], order=[4, 3, 2, 1])
   t = reshape([(mod(x*x, 7_int64) - 3d0, x=0, (v*o)**2 - 1)], [v, v, o, o], order=[4, 3, 2, 1])

   r = eri(p:, p:, :o, :o)
   call einsum('abcd,cdij->abij', r, eri(p:, p:, p:, p:), t, alpha=0.5, beta=1)
   call einsum('klcd,cdij,abkl->abij', r, eri(:o, :o, p:, p:), t, t, alpha=0.25, beta=1)
   call einsum('kbcj,acik->abij', r, eri(:o, p:, p:, :o), t, beta=1)
   call einsum('kbci,acjk->abij', r, eri(:o, p:, p:, :o), t, alpha=-1, beta=1)

   call einsum('abij,abij->', norm, r, r)
   print '(f0.4)', norm
end program residual
