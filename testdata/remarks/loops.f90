subroutine smooth(a, b, n)
  integer :: n, i
  real(8) :: a(n), b(n)
  do i = 2, n
    a(i) = a(i - 1) * b(i) + a(i)
  end do
  do i = 1, n
    b(i) = 2 * a(i) + b(i)
  end do
end subroutine
