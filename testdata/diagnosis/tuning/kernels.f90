! See kernels.c for the notation.

! kernel f_rows: clean
subroutine f_rows(n, a, b)
  integer :: n, i, j
  real(8) :: a(n, n), b(n, n)
  do j = 1, n
    do i = 1, n
      a(i, j) = a(i, j) + 2 * b(i, j)
    end do
  end do
end

! kernel f_assumed_shape: clean
subroutine f_assumed_shape(a, b)
  real(8) :: a(:, :), b(:, :)
  integer :: i, j
  do j = 1, size(a, 2)
    do i = 1, size(a, 1)
      a(i, j) = a(i, j) * b(i, j)
    end do
  end do
end

! kernel f_array_syntax: clean
subroutine f_array_syntax(n, a, b, c)
  integer :: n
  real :: a(n), b(n), c(n)
  a = b * c + 1
end

! kernel f_outer_recurrence: clean
subroutine f_outer_recurrence(n, a, b)
  integer :: n, i, j
  real(8) :: a(n, n), b(n, n)
  do j = 2, n
    do i = 1, n
      a(i, j) = a(i, j - 1) * b(i, j)
    end do
  end do
end

! kernel f_columns: strided
subroutine f_columns(n, a, b)
  integer :: n, i, j
  real(8) :: a(n, n), b(n, n)
  do i = 1, n
    do j = 1, n
      a(i, j) = a(i, j) + 2 * b(j, i)
    end do
  end do
end

! kernel f_scatter: indirect
subroutine f_scatter(n, force, node, f)
  integer :: n, i, node(n)
  real(8) :: force(*), f(n)
  do i = 1, n
    force(node(i)) = force(node(i)) + f(i)
  end do
end

! kernel f_thomas: recurrence, also divide
subroutine f_thomas(n, a, b, c)
  integer :: n, i
  real(8) :: a(n), b(n), c(n)
  do i = 2, n
    b(i) = b(i) - a(i) * c(i - 1) / b(i - 1)
  end do
end

! kernel f_norm: serial-reduction
subroutine f_norm(n, a, s)
  integer :: n, i
  real(8) :: a(n), s
  s = 0
  do i = 1, n
    s = s + a(i)**2
  end do
end

! kernel f_ratio: divide
subroutine f_ratio(n, p, e, v)
  integer :: n, i
  real(8) :: p(n), e(n), v(n)
  do i = 1, n
    p(i) = e(i) / v(i)
  end do
end

! kernel f_external: call
subroutine f_external(n, p, t)
  integer :: n, i
  real(8) :: p(n), t(n)
  real(8), external :: pressure
  do i = 1, n
    p(i) = pressure(t(i))
  end do
end

! kernel f_pack: branch
subroutine f_pack(n, a, list, m)
  integer :: n, i, m, list(n)
  real(8) :: a(n)
  m = 0
  do i = 1, n
    if (a(i) < 0) then
      m = m + 1
      list(m) = i
    end if
  end do
end
