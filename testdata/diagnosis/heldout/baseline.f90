! Built with no -march, and for x86-64 alone.

! kernel f_cubic: narrow
subroutine f_cubic(n, y, x)
  integer :: n, i
  real(8) :: y(n), x(n)
  !$omp simd
  do i = 1, n
    y(i) = y(i) + x(i) * (1 + x(i) * (2 + x(i)))
  end do
end
