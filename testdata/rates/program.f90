! Kernels inside a main program, which print what kernels.c does.
program whole
  implicit none
  real(8), allocatable :: u(:, :), v(:, :), w(:, :, :), x(:)
  real(4), allocatable :: f(:), g(:)
  real(8) :: wanted, start, total
  integer, volatile :: one = 1
  integer :: n, m, i, j, k, step, steps
  character(32) :: argument
  call get_command_argument(1, argument)
  read (argument, *) wanted
  n = 500 * one
  m = 64 * one
  allocate (u(0:n + 1, 0:n + 1), v(0:n + 1, 0:n + 1), w(m, m, m), x(n), source=1d0)
  allocate (f(20 * n + 3), g(20 * n + 3), source=1.0)

  steps = nint(6000 * wanted)
  call cpu_time(start)
  do step = 1, steps
    !$omp parallel do
    do j = 1, n
      do i = 1, n ! heat
        v(i, j) = 0.25d0 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
    u(1, 1) = v(2, 2)
  end do
  call tell('heat', n, real(steps, 8) * n, 4, 8)

  steps = nint(6000 * wanted)
  call cpu_time(start)
  total = 0
  do step = 1, steps
    do i = 1, m
      do j = 1, m
        do k = 1, m ! depth
          total = total + w(i, j, k)
        end do
      end do
    end do
    w(1, 1, 1) = total * 1d-12
  end do
  call tell('depth', m, real(steps, 8) * m * m, 1, 8 * m * m)

  steps = nint(2000000 * wanted)
  call cpu_time(start)
  do step = 1, steps
    call blend(f, g)
  end do
  call tell('blend', size(f), real(steps, 8), 3, 4)

  steps = nint(4000 * wanted)
  call cpu_time(start)
  do step = 1, steps
    call solve(n, u, x)
  end do
  call tell('solve', n - 1, real(steps, 8) * n, 2, 8)
  if (total + f(1) + u(2, 2) < -1d300) print *, total
contains
  subroutine blend(a, b)
    real(4) :: a(:), b(:)
    integer :: i
    do i = 1, size(a) ! blend
      a(i) = 0.5 * a(i) + 0.25 * b(i)
    end do
  end subroutine

  subroutine solve(n, a, x)
    integer :: n, i, j
    real(8) :: a(0:n + 1, 0:n + 1), x(n)
    do j = 1, n
      do i = 2, n ! solve
        a(i, j) = x(i) - 0.5d0 * a(i - 1, j)
      end do
    end do
  end subroutine

  subroutine tell(name, trips, entries, flops, stride)
    character(*) :: name
    integer :: trips, flops, stride
    real(8) :: entries, finish
    call cpu_time(finish)
    print '(a, 1x, i0, 1x, f0.0, 1x, f0.6, 1x, i0, 1x, i0)', name, trips, entries * trips, finish - start, flops, stride
  end subroutine
end program
