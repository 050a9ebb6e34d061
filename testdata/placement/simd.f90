! Loops whose control gfortran gives no line; loops.c explains the comments.
! No build of this file is kept: the tests compile it.

! nest: smallest > lanes
subroutine smallest(n, a, b, m) bind(c)
  integer :: n, j
  real(8) :: a(n), b(n), m, t
  !$omp simd reduction(min:m) private(t) ! @lanes
  do j = 1, n ! @lanes
    t = a(j)*b(j)
    t = t + b(j)
    m = min(m, t)
  end do
end subroutine

! nest: * > left_rows > left_cells
! nest: * > right_rows > right_cells
subroutine halo(n, m, depth, a, left, right)
  integer :: n, m, depth, j, k
  real(8) :: a(-depth:n + depth, m)
  logical :: left, right
  !$omp parallel
  if (left) then
    !$omp do ! @left_rows
    do k = 1, m ! @left_rows
      !$omp simd ! @left_cells
      do j = 1, depth ! @left_cells
        a(1 - j, k) = -a(j, k)
      end do
    end do
  end if
  if (right) then
    !$omp do ! @right_rows
    do k = 1, m ! @right_rows
      !$omp simd ! @right_cells
      do j = 1, depth ! @right_cells
        a(n + j, k) = -a(n + 1 - j, k)
      end do
    end do
  end if
  !$omp end parallel
end subroutine

! nest: * > shared_columns > scaled
subroutine sections(n, m, a, w)
  integer :: n, m, k
  real(8) :: a(n, m), w(n)
  !$omp parallel do ! @shared_columns
  do k = 1, m ! @shared_columns

    a(:, k) = a(:, k)*w(:) ! @scaled
  end do
end subroutine

! nest: average > lines > points
subroutine average(nx, ny, mass, flux) bind(c)
  integer :: nx, ny, i, j
  real(8) :: mass(-1:nx + 3, -1:ny + 3), flux(-1:nx + 3, -1:ny + 3)
  do j = 1, ny + 1 ! @lines
    do i = -1, nx + 2 ! @points
      flux(i, j) = 0.5d0*(mass(i, j - 1) + mass(i + 1, j))
    end do
  end do
end subroutine
