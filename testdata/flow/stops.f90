! Run-time checks and error stops make no loops. See marks.h.
subroutine checked(a, i, j, k)
  use iso_c_binding
  interface
    integer(c_int) function depth0(x) bind(c)
      import
      integer(c_int), value :: x
    end function
  end interface
  integer :: a(100), i, j, k
  if (a(i) < 0) error stop "negative"
  if (a(j) > 5) a(j) = depth0(a(k))
  if (a(k) < 0) error stop 3
  if (a(i + j) > 5) a(i) = depth0(a(j + k))
  if (a(i + k) == 0) stop
  a(k) = depth0(a(i))
end subroutine
