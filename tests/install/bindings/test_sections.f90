! The Fortran module on sections in each kind, and its errors.
program test_sections
   use, intrinsic :: iso_fortran_env, only: real32, real64
   use tenon, only: einsum
   implicit none
   type :: particle
      complex(real64) :: z
      real(real64) :: mass
   end type particle
   real(real64) :: a(6, 5), c(3, 3), old(3, 3), total, none(0, 3)
   real(real32) :: single(6, 6)
   complex(real32) :: z(3, 3)
   complex(real64) :: w(3, 3), sum_of_z
   type(particle) :: particles(3)
   integer :: i, stat, counts(3, 3)
   character(200) :: message

   a = reshape([(real(mod(i*i, 7), real64), i=1, 30)], shape(a))
   call einsum('ik,jk->ij   ', c, a(6:1:-2, :), a(1:3, 5:1:-1))
   call check(c - matmul(a(6:1:-2, :), transpose(a(1:3, 5:1:-1))), 'reversed sections')
   single = 1
   call einsum('ij->ji', single(1::2, 2::2), real(c, real32), alpha=2, beta=-1d0, threads=1)
   call check(single(1::2, 2::2) - (2*transpose(c) - 1), 'a section as the output')
   call check(single(2::2, :) - 1d0, 'the rest of its array')
   z = cmplx(c, 1, real32)
   call einsum('ik,kj->ij', w, z, c, alpha=(0, 1))
   call check(abs(w - (0, 1)*matmul(z, c)), 'mixed kinds')
   call einsum('ij->', total, a, strict=.false.)
   call check(reshape([total - sum(a)], [1, 1]), 'a lenient sum')
   particles = particle((1, 2), 5)
   call einsum('i,i->', sum_of_z, particles%z, particles%mass)
   call check(reshape([abs(sum_of_z - (15, 30))], [1, 1]), 'components')
   old = 1
   call einsum('ki,kj->ij', old, none, none)
   call check(old, 'an empty sum')

   old = c
   counts = 1
   call einsum('ik,lj->ij', c, old, old, stat=stat, errmsg=message)
   call check_refusal("label 'k' of axis 1")
   call einsum('ik,kj->ij', c, old, a, stat=stat, errmsg=message)
   call check_refusal('has extent 6')
   call einsum('ij->ij', c, counts, stat=stat, errmsg=message)
   call check_refusal('input 0: the type must be')
   call einsum('ij->ij', c, w, stat=stat, errmsg=message)
   call check_refusal('complex128')
   call einsum('ij->ij', c, old, alpha='2', stat=stat, errmsg=message)
   call check_refusal('alpha and beta')
   call check(c - old, 'refused calls write nothing')

contains

   subroutine check(errors, what)
      real(real64), intent(in) :: errors(:, :)
      character(*), intent(in) :: what
      if (.not. all(abs(errors) <= 0)) error stop what
   end subroutine check

   subroutine check_refusal(words)
      character(*), intent(in) :: words
      if (stat == 0 .or. index(message, words) == 0) error stop trim(message)//', not '//words
   end subroutine check_refusal

end program test_sections
