/* Many client processes.
 *   crowd together N   all hold a port open at once, and each makes checked round trips
 *   crowd killed N     each is killed at a random moment of its work */
#include "umad_probe.h"
/* After it, since it chooses the feature macros. */
#include <sys/mman.h>

enum { kRoundTrips = 20, kAtOnce = 10 };

static void make_round_trips(pthread_barrier_t* barrier) {
  const struct agent agent = new_client(APP, NO_RMPP);
  pthread_barrier_wait(barrier);
  for (uint32_t tid = 1; tid <= kRoundTrips; tid++) {
    struct msg* request = new_mad(APP, GET, tid);
    request->m.modifier = getpid();
    send_timed(agent, request, NEVER, 0);
    const struct msg* response = receive_within(agent, NEVER);
    if (!response || tid_low(response) != tid || response->m.modifier != (uint32_t)getpid())
      exit(1);
  }
  pthread_barrier_wait(barrier);
}

static int together(int count) {
  pthread_barrier_t* barrier =
      mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(barrier, &shared, count);
  for (int index = 0; index < count; index++) {
    if (must("fork", fork()) != 0) continue;
    alarm(100);
    make_round_trips(barrier);
    exit(0);
  }
  int succeeded = 0;
  for (int status = 0; wait(&status) > 0;) succeeded += status == 0;
  printf("%d clients made %d round trips each\n", succeeded, kRoundTrips);
  return succeeded != count;
}

/* Its class is its own, so registering fails only if a dead predecessor still holds it. */
static void work_for_ever(int mgmt_class) {
  const struct agent server = new_server(mgmt_class, SEND, KERNEL_RMPP);
  const struct agent client = new_client(mgmt_class, KERNEL_RMPP);
  const int issm = open(ISSM_PATH, O_RDWR | O_NONBLOCK);
  if (issm < 0 && errno != EAGAIN) exit(1);
  struct msg* large = as_rmpp(new_msg(mgmt_class, SEND, 0, 20000));
  struct msg* room = alloc_msg(large->length);
  for (uint64_t tid = 1;; tid++) {
    large->m.tid = htobe64(tid);
    send_timed(client, large, NEVER, 0);
    if (tid % 2 == 0 && readable(server.fd, NEVER))
      must("read", read(server.fd, io_buffer(room), HDR + room->length));
    port_is_sm();
  }
}

static int killed(int count) {
  int total = 0;
  for (int started = 0; started < count; started += kAtOnce) {
    pid_t children[kAtOnce];
    for (int index = 0; index < kAtOnce; index++) {
      children[index] = must("fork", fork());
      if (children[index] == 0) work_for_ever(VENDOR + index);
    }
    for (int index = 0, status = 0; index < kAtOnce; index++) {
      usleep(random() % 2000);
      kill(children[index], SIGKILL);
      waitpid(children[index], &status, 0);
      total += WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    }
  }
  printf("%d clients killed\n", total);
  return total != count;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  find_own_port();
  return (strcmp(words[1], "killed") == 0 ? killed : together)((int)strtol(words[2], NULL, 10));
}
