! A module procedure with two parallel loops and a contained procedure, and a
! procedure with a second entry.
module solver
contains
  subroutine step(a, n)
    integer :: n, i
    real :: a(n)
    !$omp parallel do
    do i = 1, n
      a(i) = a(i) * 0.5
    end do
    !$omp parallel do
    do i = 1, n
      a(i) = a(i) + 1
    end do
    call inner(1)
    call inner(2)
  contains
    subroutine inner(k)
      integer :: k, j
      do j = k, n
        print *, a(j), j, k
      end do
    end subroutine
  end subroutine
end module

subroutine fill(a, n)
  integer :: n, i
  real :: a(n)
  a(1) = 0
  entry refill(a, n)
  do i = 2, n
    print *, a(i - 1) + 1
  end do
end subroutine
