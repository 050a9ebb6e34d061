! Kernels that count and time their own work, and print it as kernels.c does.
module kernels
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  real(8), volatile :: sink
contains
  subroutine axpy(n, m, x, y, z)
    integer :: n, m, i
    real(8) :: x(n), y(n), z(n)
    do i = 1, n ! axpy
      x(i) = 0.5d0 * y(i) + z(i)
    end do
  end subroutine

  subroutine rows(n, m, x, y, z)
    integer :: n, m, i, j
    real(8) :: x(m, n), y(m, n), z(m, n), sum
    do i = 1, m
      sum = 0
      do j = 1, n ! rows
        sum = sum + y(i, j) * z(i, j)
      end do
      x(i, 1) = sum
    end do
  end subroutine

  subroutine jacobi(n, m, x, y, z)
    integer :: n, m, i, j
    real(8) :: x(0:n + 1, 0:m + 1), y(0:n + 1, 0:m + 1), z(0:n + 1, 0:m + 1)
    !$omp parallel do
    do j = 1, m
      do i = 1, n ! jacobi
        x(i, j) = (y(i - 1, j) + y(i + 1, j) + y(i, j - 1) + y(i, j + 1)) / z(i, j)
      end do
    end do
  end subroutine

  subroutine sweep(n, m, x, y, z)
    integer :: n, m, i, j
    real(8) :: x(0:n, m), y(0:n, m), z(0:n, m)
    do j = 1, m
      do i = 1, n ! sweep
        x(i, j) = y(i, j) - 0.5d0 * x(i - 1, j)
      end do
    end do
  end subroutine

  subroutine planes(n, m, x, y, z)
    integer :: n, m, i, j, k
    real(8) :: x(n, m, m + 1), y(n, m, m + 1), z(n, m, m + 1)
    do k = 1, m
      do j = 2, m
        do i = 1, n ! planes
          x(i, j, k) = y(i, j, k) * z(i, j - 1, k) + y(i, j, k + 1) * z(i, j, k + 1) - y(i, j - 1, k)
        end do
      end do
    end do
  end subroutine

  subroutine norm(n, m, x, y, z)
    integer :: n, m
    real(8) :: x(n), y(n), z(n)
    sink = sum(y * y) ! norm
  end subroutine

  subroutine diagonal(n, m, x, y, z)
    integer :: n, m, i, j
    real(8) :: x(n, n), y(n, n), z(n, n)
    do j = 1, m
      do i = 1, n ! diagonal
        x(i, i) = 0.5d0 * x(i, i) + y(i, j)
      end do
    end do
  end subroutine
end module

program main
  use kernels
  implicit none
  character(32) :: argument
  real(8) :: wanted
  call get_command_argument(1, argument)
  read (argument, *) wanted
  allocate (a(2048, 2048), b(2048, 2048), c(2048, 2048), source=1d0)
  call measure('axpy', axpy, 1501, 0, 1, 2, 8)
  call measure('rows', rows, 600, 1024, 1024, 2, 8192)
  call measure('jacobi', jacobi, 1000, 3000, 3000, 4, 8)
  call measure('sweep', sweep, 350, 100, 100, 2, 8)
  call measure('planes', planes, 130, 60, 3540, 4, 8)
  call measure('norm', norm, 3000000, 0, 1, 2, 8)
  call measure('diagonal', diagonal, 400, 400, 400, 2, 3208)
contains
  subroutine measure(name, kernel, n, m, entries, flops, stride)
    character(*) :: name
    external :: kernel
    integer :: n, m, entries, flops, stride, i, batch
    real(8) :: start, finish, calls
    logical :: chosen
    chosen = command_argument_count() < 2
    do i = 2, command_argument_count()
      call get_command_argument(i, argument)
      chosen = chosen .or. argument == name
    end do
    if (.not. chosen) return
    call cpu_time(start)
    finish = start
    calls = 0
    batch = 1
    do while (finish - start < wanted)
      do i = 1, batch
        call kernel(n, m, a, b, c)
      end do
      calls = calls + batch
      call cpu_time(finish)
      if (finish - start < wanted / 4) batch = 2 * batch
    end do
    print '(a, 1x, i0, 1x, f0.0, 1x, f0.6, 1x, i0, 1x, i0)', name, n, calls * n * entries, finish - start, flops, stride
  end subroutine
end program
