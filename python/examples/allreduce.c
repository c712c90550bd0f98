// Sums 1 MiB of numbers over all ranks, and checks every sum.
//
//   allreduce [ROUNDS]     With 0 it goes on until its standard input ends.
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { count = (1 << 20) / sizeof(long) };
static long own[count];
static long sums[count];

static int has_input_ended(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  char byte = 0;
  return poll(&input, 1, 0) > 0 && read(STDIN_FILENO, &byte, 1) <= 0;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

  int is_last = 0;
  for (long round = 1; !is_last; ++round) {
    for (long index = 0; index < count; ++index) own[index] = (rank + 1) * (index + round);
    MPI_Allreduce(own, sums, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);

    // How many sums are wrong, and whether rank 0 says to stop.
    int verdict[2] = {0, rank == 0 && (rounds > 0 ? round == rounds : has_input_ended())};
    for (long index = 0; index < count; ++index)
      verdict[0] += sums[index] != (index + round) * size * (size + 1) / 2;
    MPI_Allreduce(MPI_IN_PLACE, verdict, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("round %ld: %d ranks, %d wrong sums\n", round, size, verdict[0]);
    fflush(stdout);
    if (verdict[0] > 0) MPI_Abort(MPI_COMM_WORLD, 1);
    is_last = verdict[1];
  }
  MPI_Finalize();
  return 0;
}
