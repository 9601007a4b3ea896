! Times MPI_Send to MPI_PROC_NULL from Fortran, and prints the fastest turn in nanoseconds.
program calls
  use mpi
  implicit none
  integer, parameter :: count = 5000
  integer :: data(1) = 0, e, i, turn
  integer(8) :: start, end, rate
  double precision :: best = 1d9
  call MPI_Init(e)
  do turn = 1, 3000
    call system_clock(start, rate)
    do i = 1, count
      call MPI_Send(data, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, e)
    end do
    call system_clock(end)
    best = min(best, 1d9 * (end - start) / rate / count)
  end do
  print '(f12.4, a)', best, " 0"
  call MPI_Finalize(e)
end program
