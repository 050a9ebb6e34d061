! The two callers of phases.c, in Fortran.
module kernels
  use omp_lib
  implicit none
  real(8), volatile :: sink
contains
  subroutine first_work(n)
    integer, intent(in) :: n
    integer :: i
    real(8) :: x
    x = 1
    do i = 1, n
      x = x * 0.5d0 + 1
    end do
    sink = x
  end subroutine

  subroutine second_work(n)
    integer, intent(in) :: n
    integer :: i
    real(8) :: x
    x = 1
    do i = 1, n
      x = x * 0.75d0 + 1
    end do
    sink = x
  end subroutine

  subroutine shared(work, n)
    procedure(first_work) :: work
    integer, intent(in) :: n
    !$omp parallel num_threads(2)
    call work(merge(n, 4 * n, omp_get_thread_num() == 0))
    !$omp end parallel
    sink = sink + 1
  end subroutine

  subroutine first()
    call shared(first_work, 4000000)
    sink = sink + 1
  end subroutine

  subroutine second()
    call shared(second_work, 8000000)
    sink = sink + 1
  end subroutine
end module

program phases
  use kernels
  implicit none
  integer :: i
  do i = 1, 3
    call first()
    call second()
  end do
end program
