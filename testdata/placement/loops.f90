! Loops of Fortran; loops.c explains the comments.

! nest: axpy > elements
subroutine axpy(n, a, x, y) bind(c)
  integer :: n, i
  real :: a, x(n), y(n)
  do i = 1, n ! @elements
    y(i) = y(i) + a*x(i)
  end do
end subroutine

! nest: stencil > planes > rows > cells
subroutine stencil(n, u, v) bind(c)
  integer :: n, i, j, k
  real :: u(n, n, n), v(n, n, n)
  do k = 2, n - 1 ! @planes
    do j = 2, n - 1 ! @rows
      do i = 2, n - 1 ! @cells
        v(i, j, k) = u(i - 1, j, k) + u(i, j + 1, k) &
                     + u(i, j, k - 1)
      end do
    end do
  end do
end subroutine

! nest: assign > scaled
! nest: assign > summed
! nest: assign > whole > whole
subroutine assign(n, x, y, a, total) bind(c)
  integer :: n
  real :: x(n), y(n), a(n, n), total
  x = 2*y + 1 ! @scaled
  total = sum(x*y) ! @summed
  a = a*total ! @whole
end subroutine

! nest: columns > each_column > section
subroutine columns(n, a, x) bind(c)
  integer :: n, j
  real :: a(n, n), x(n)
  do j = 1, n ! @each_column
    a(:, j) = a(:, j)*x(j) ! @section
  end do
end subroutine

! nest: converge > residual > halved
subroutine converge(n, x, error) bind(c)
  integer :: n
  real :: x(n), error
  do while (error > 1e-3) ! @residual
    x = x/2 ! @halved
    error = error*x(1)
  end do
end subroutine

! nest: scan > probes
subroutine scan(n, x, found) bind(c)
  integer :: n, found, i
  real :: x(n)
  do i = 1, n ! @probes
    if (x(i) < 0) cycle
    if (x(i) > 9) exit
    found = found + i
  end do
end subroutine

! nest: endless > attempts
subroutine endless(x) bind(c)
  real :: x
  do ! @attempts
    call step(x) ! @attempts
    if (x > 1) exit
    call undo(x)
  end do ! @attempts
end subroutine

! nest: * > plain
subroutine plain(n, x)
  integer :: n, i
  real :: x(n)
  !$omp parallel do ! @plain
  do i = 1, n ! @plain
    x(i) = x(i)*x(i) + 1
  end do
end subroutine

! nest: * > lanes
subroutine lanes(n, x, y)
  integer :: n, i
  real :: x(n), y(n)
  !$omp parallel do simd ! @lanes
  do i = 1, n ! @lanes
    x(i) = x(i)*y(i)
    y(i) = y(i) + 1
  end do
end subroutine

! nest: * > collapsed
subroutine collapsed(n, a)
  integer :: n, i, j
  real :: a(n, n)
  !$omp parallel do collapse(2) ! @collapsed
  do j = 1, n ! @collapsed
    do i = 1, n ! @collapsed
      a(i, j) = a(i, j)*(i + j)
    end do
  end do
end subroutine

! nest: * > shared_rows > terms
subroutine nested(n, a, y)
  integer :: n, i, j
  real :: a(n, n), y(n)
  !$omp parallel do private(i) ! @shared_rows
  do j = 1, n ! @shared_rows
    y(j) = 0
    do i = 1, n ! @terms
      y(j) = y(j) + a(i, j)
    end do
  end do
end subroutine
