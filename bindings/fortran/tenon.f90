! Tenon for Fortran 2018. Compile it with tenon_arrays.c, and link to libtenon.
module tenon
   use, intrinsic :: iso_c_binding, only: c_char, c_double_complex, c_int, c_size_t
   use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
   implicit none
   private
   public :: einsum

   ! As in tenon_arrays.c.
   type, bind(c) :: options
      complex(c_double_complex) :: alpha, beta
      integer(c_int) :: strict, threads
   end type options

   interface
      integer(c_int) function tenon_fortran_einsum(subscripts, length, given, out, &
                                                   a, b, c, d, e, f, g, h) bind(c)
         import :: c_char, c_int, c_size_t, options
         character(kind=c_char), intent(in) :: subscripts(*)
         integer(c_size_t), value :: length
         type(options), intent(in) :: given
         type(*), intent(inout) :: out(..)
         type(*), intent(in) :: a(..)
         type(*), intent(in), optional :: b(..), c(..), d(..), e(..), f(..), g(..), h(..)
      end function tenon_fortran_einsum

      subroutine tenon_fortran_error(text, length) bind(c)
         import :: c_char, c_size_t
         character(kind=c_char), intent(out) :: text(*)
         integer(c_size_t), value :: length
      end subroutine tenon_fortran_error
   end interface

contains

   ! out = alpha*einsum(subscripts, a, b, ...) + beta*out, with the labels in Fortran's order of axes.
   ! An error stops the program, unless there is `stat`. It leaves `out` untouched.
   recursive subroutine einsum(subscripts, out, a, b, c, d, e, f, g, h, &
                               alpha, beta, strict, threads, stat, errmsg)
      character(*), intent(in) :: subscripts
      type(*), intent(inout) :: out(..)
      type(*), intent(in) :: a(..)
      type(*), intent(in), optional :: b(..), c(..), d(..), e(..), f(..), g(..), h(..)
      class(*), intent(in), optional :: alpha, beta
      logical, intent(in), optional :: strict
      integer, intent(in), optional :: threads
      integer, intent(out), optional :: stat
      character(*), intent(inout), optional :: errmsg
      type(options) :: given
      character(1024) :: message
      logical :: are_numbers
      integer :: status

      given = options((1, 0), (0, 0), 1, 0)
      are_numbers = .true.
      if (present(alpha)) call read_number(alpha, given%alpha, are_numbers)
      if (present(beta)) call read_number(beta, given%beta, are_numbers)
      if (present(strict)) given%strict = merge(1, 0, strict)
      if (present(threads)) given%threads = threads
      if (are_numbers) then
         status = tenon_fortran_einsum(subscripts, len(subscripts, c_size_t), given, out, &
                                       a, b, c, d, e, f, g, h)
         if (status /= 0) call tenon_fortran_error(message, len(message, c_size_t))
      else
         status = 1
         message = 'einsum: alpha and beta must be integer, real or complex, of 32 or 64 bits'
      end if
      if (present(stat)) stat = status
      if (status == 0) return
      if (present(errmsg)) errmsg = message
      if (.not. present(stat)) error stop trim(message)
   end subroutine einsum

   pure subroutine read_number(x, number, is_number)
      class(*), intent(in) :: x
      complex(c_double_complex), intent(inout) :: number
      logical, intent(inout) :: is_number

      select type (x)
      type is (real(real64))
         number = x
      type is (real(real32))
         number = x
      type is (complex(real64))
         number = x
      type is (complex(real32))
         number = x
      type is (integer(int32))
         number = x
      type is (integer(int64))
         number = real(x, real64)
      class default
         is_number = .false.
      end select
   end subroutine read_number

end module tenon
