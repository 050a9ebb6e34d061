! See ../tuning/kernels.c for the notation.

! kernel f_flux: clean
subroutine f_flux(nx, ny, flux, area, u, dt)
  integer :: nx, ny, j, k
  real(8) :: flux(-1:nx + 2, -1:ny + 2), area(-1:nx + 2, -1:ny + 2), u(-1:nx + 3, -1:ny + 3), dt
  !$omp parallel do private(j)
  do k = 1, ny
    do j = 1, nx
      flux(j, k) = 0.5d0 * dt * area(j, k) * (u(j, k) + u(j, k + 1))
    end do
  end do
end

! kernel f_allocatable: clean
subroutine f_allocatable(a, b)
  real(8), allocatable :: a(:, :, :), b(:, :, :)
  integer :: i, j, k
  do k = 1, size(a, 3)
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        a(i, j, k) = a(i, j, k) - b(i, j, k)
      end do
    end do
  end do
end

! kernel f_section: clean
subroutine f_section(x, y, s)
  real :: x(:), y(:), s
  integer :: i
  do i = 1, size(x)
    y(i) = y(i) + s * x(i)
  end do
end

! kernel f_planes: strided
subroutine f_planes(n, a, b)
  integer :: n, i, j, k
  real :: a(n, n, n), b(n, n, n)
  do i = 1, n
    do j = 1, n
      do k = 2, n
        a(i, j, k) = b(i, j, k) - b(i, j, k - 1)
      end do
    end do
  end do
end

! kernel f_sparse: indirect, also serial-reduction
subroutine f_sparse(n, first, column, a, x, y)
  integer :: n, first(n + 1), column(*), i, k
  real(8) :: a(*), x(n), y(n), s
  do i = 1, n
    s = 0
    do k = first(i), first(i + 1) - 1
      s = s + a(k) * x(column(k))
    end do
    y(i) = s
  end do
end

! kernel f_spacing: divide
subroutine f_spacing(n, d, u, dx)
  integer :: n, i
  real(8) :: d(n), u(n + 1), dx
  do i = 1, n
    d(i) = (u(i + 1) - u(i)) / dx
  end do
end

! kernel f_relax: recurrence
subroutine f_relax(n, u)
  integer :: n, i, j
  real(8) :: u(n, n)
  do j = 2, n - 1
    do i = 2, n - 1
      u(i, j) = 0.25d0 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
    end do
  end do
end
