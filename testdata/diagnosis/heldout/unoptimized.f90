! Built with -O0.

! kernel f_plain: unoptimized
subroutine f_plain(n, a, b)
  integer :: n, i
  real :: a(n), b(n)
  do i = 1, n
    a(i) = a(i) - b(i)
  end do
end
