! A module procedure with a contained child, a character argument, an OpenMP region and an ENTRY.
module physics
  implicit none
contains
  subroutine step(label, u, n)
    character(len=*), intent(in) :: label
    integer, intent(in) :: n
    real, intent(inout) :: u(n)
    integer :: i
    do i = 1, n
      u(i) = damp(u(i))
    end do
    !$omp parallel do
    do i = 1, n
      u(i) = u(i) + len(label)
    end do
  contains
    real function damp(x)
      real, intent(in) :: x
      damp = x/(n + x*x)
    end function
  end subroutine
end module

subroutine reset(u, n)
  integer :: n, i
  real :: u(n)
  u(1) = 0
  entry shift(u, n)
  do i = 2, n
    u(i) = u(i - 1) + 1
  end do
end subroutine

program simulate
  use physics
  real :: u(100)
  call reset(u, 100)
  call step("heat", u, 100)
  call shift(u, 50)
  print *, sum(u)
end program
