! More kernels that print what kernels.c does. They are kept for scoring: tune nothing to them.
module held
  implicit none
contains
  subroutine flux(n, p, q, r)
    integer :: n, i, j
    real(8) :: p(n + 1, n), q(n + 1, n), r(n + 1, n)
    !$omp parallel do
    do j = 1, n
      do i = 1, n ! flux
        p(i, j) = r(i, j) * (q(i + 1, j) - q(i, j))
      end do
    end do
  end subroutine

  subroutine across(n, p, q, r)
    integer :: n, i, j
    real(8) :: p(n + 1, n), q(n + 1, n), r(n + 1, n)
    do i = 1, n
      p(i, 1) = 0
      do j = 1, n ! across
        p(i, 1) = p(i, 1) + q(i, j)
      end do
    end do
  end subroutine

  subroutine ratio(n, p, q, r)
    integer :: n, i
    real(8) :: p(n * 40), q(n * 40), r(n * 40)
    do i = 1, n * 40 ! ratio
      p(i) = q(i) / (r(i) + 1)
    end do
  end subroutine

  subroutine outer(n, p, q, r)
    integer :: n, i, j
    real(8) :: p(n, n), q(n), r(n)
    do j = 1, n
      do i = 1, n ! outer
        p(i, j) = p(i, j) + q(i) * r(j)
      end do
    end do
  end subroutine

  subroutine thomas(n, p, q, r)
    integer :: n, i, j
    real(8) :: p(n, n), q(n, n), r(n, n)
    !$omp parallel do
    do j = 1, n
      do i = n - 1, 1, -1 ! thomas
        p(i, j) = q(i, j) - 0.25d0 * p(i + 1, j)
      end do
    end do
  end subroutine
end module

program main
  use held
  implicit none
  real(8), allocatable :: a(:), b(:), c(:)
  real(8) :: wanted
  character(32) :: argument
  integer :: n
  call get_command_argument(1, argument)
  read (argument, *) wanted
  n = 1200 * command_argument_count()
  allocate (a(n * (n + 1)), b(n * (n + 1)), c(n * (n + 1)), source=1d0)
  call measure('flux', flux, n, n, 2, 8)
  call measure('across', across, n, n, 1, 8 * (n + 1))
  call measure('ratio', ratio, 40 * n, 1, 2, 8)
  call measure('outer', outer, n, n, 2, 8)
  call measure('thomas', thomas, n - 1, n, 2, -8)
contains
  subroutine measure(name, kernel, trips, entries, flops, stride)
    character(*) :: name
    external :: kernel
    integer :: trips, entries, flops, stride, calls, i
    real(8) :: start, finish
    call cpu_time(start)
    finish = start
    calls = 0
    do while (finish - start < wanted / 20)
      call kernel(n, a, b, c)
      calls = calls + 1
      call cpu_time(finish)
    end do
    do i = 1, 19 * calls
      call kernel(n, a, b, c)
    end do
    call cpu_time(finish)
    print '(a, 1x, i0, 1x, f0.0, 1x, f0.6, 1x, i0, 1x, i0)', name, trips, 20d0 * calls * trips * entries, &
      finish - start, flops, stride
  end subroutine
end program
