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
subroutine search(keys, a, n, key)
  integer :: n, key, i, j, keys(n)
  real(8) :: a(n)
  do i = 1, n
    if (keys(i) == key) exit
  end do
  do j = 1, i - 1
    a(j) = 2 * a(j)
  end do
end
