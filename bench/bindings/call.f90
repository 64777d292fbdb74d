! As call.c.
program call_einsum
   use, intrinsic :: iso_fortran_env, only: int64, real64
   use tenon, only: einsum
   implicit none
   integer, parameter :: rounds = 200, calls = 5000
   real(real64) :: a(4, 4) = 0, b(4, 4) = 0, c(4, 4), best = 1d9
   integer(int64) :: start, finish, rate
   integer :: round, i

   do round = 1, rounds
      call system_clock(start, rate)
      do i = 1, calls
         call einsum('ik,kj->ij', c, a, b)
      end do
      call system_clock(finish)
      best = min(best, 1d9*real(finish - start, real64)/real(rate*calls, real64))
   end do
   print '(i0, a)', nint(best), ' ns: Fortran'
end program call_einsum
