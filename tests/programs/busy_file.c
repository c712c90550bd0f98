/* A umad file must behave alike at any rate, and whether or not the server spins.
 *   busy_file CASE   makes a file busy, tries the case and starts again. It prints a dot for each
 *                    round. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FAILS(call, error) CHECK((call) == -1 && errno == (error))
#define SENT "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_packets"

enum { kNever = 600000, kPatience = 60000, kWarmUp = 600, kAbsentPort = 200, kIsSm = 2 };

struct smp {
  struct {
    uint32_t agent_id, status, timeout_ms, retries, length;
    ib_mad_addr_t addr;
  } umad;
  struct umad_smp mad;
};

static int fd;
static uint32_t last_tid;

static void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (errno %d)\n", line, condition, errno);
  exit(1);
}

static void open_file(void) {
  fd = umad_open_port(NULL, 0);
  CHECK(umad_register(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL) == 0);
}

/* For the next switch's NodeInfo. */
static struct smp request_with(uint32_t tid) {
  return (struct smp){.umad = {.timeout_ms = kNever, .addr.lid = 0xffff},
                      .mad = {.base_version = 1,
                              .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
                              .class_version = 1,
                              .method = UMAD_METHOD_GET,
                              .hop_cnt = 1,
                              .tid = htobe64(tid),
                              .attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
                              .dr_slid = 0xffff,
                              .dr_dlid = 0xffff,
                              .initial_path = {0, 1}}};
}

static ssize_t put(struct smp request) { return write(fd, &request, sizeof request); }
static void ask(void) { CHECK(put(request_with(++last_tid)) == sizeof(struct smp)); }
static int is_readable(int wait) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, wait) == 1; }
static uint32_t tid_of(const struct smp* smp) { return (uint32_t)be64toh(smp->mad.tid); }

static struct smp take(void) {
  struct smp response;
  CHECK(is_readable(kPatience));
  CHECK(read(fd, &response, sizeof response) == sizeof response);
  CHECK(response.umad.status == 0 && be16toh(response.mad.status) == UMAD_SMP_DIRECTION);
  return response;
}

static void expect(uint32_t tid) {
  const struct smp response = take();
  CHECK(tid_of(&response) == tid);
}

/* Leaves one response unread. A server that may spin is spinning by then, so the response is likely
 * to be in shared memory while the socket is still empty. */
static void warm_up(void) {
  for (int count = 0; count < kWarmUp; count++) {
    ask();
    expect(last_tid);
  }
  ask();
  CHECK(is_readable(kPatience));
}

static void drained(void) {
  expect(last_tid);
  CHECK(!is_readable(0));
  struct smp none;
  FAILS(read(fd, &none, sizeof none), EAGAIN);
}

static void select_sees_it(void) {
  fd_set files;
  FD_ZERO(&files);
  FD_SET(fd, &files);
  CHECK(select(fd + 1, &files, NULL, NULL, &(struct timeval){0}) == 1);
  drained();
  CHECK(select(fd + 1, &files, NULL, NULL, &(struct timeval){0}) == 0);
}

static void a_longer_poll_sees_it(void) {
  struct pollfd files[] = {{-1, POLLIN, 0}, {fd, POLLIN | POLLOUT, 0}};
  CHECK(poll(files, 2, 0) == 1 && files[1].revents == (POLLIN | POLLOUT));
  drained();
}

static void epoll_sees_each_edge(void) {
  const int epoll = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN | EPOLLET};
  CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
  CHECK(epoll_wait(epoll, &event, 1, 0) == 1);
  drained();
  warm_up();
  CHECK(epoll_wait(epoll, &event, 1, 0) == 1);
  CHECK(epoll_wait(epoll, &event, 1, 0) == 0);
  close(epoll);
}

static void a_raw_wait_ends(void) {
  struct pollfd file = {fd, POLLIN, 0};
  CHECK(syscall(SYS_ppoll, &file, 1, &(struct timespec){.tv_sec = 60}, NULL, 0) == 1);
  drained();
}

static void a_short_read_keeps_it(void) {
  struct smp response;
  FAILS(read(fd, &response, sizeof response - 1), EINVAL);
  drained();
}

static void a_bad_buffer_keeps_it(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
  FAILS(write(fd, pages + page, sizeof(struct smp)), EFAULT);
  FAILS(write(fd, pages + page - 100, sizeof(struct smp)), EFAULT);
  FAILS(read(fd, pages + page - 100, sizeof(struct smp)), EFAULT);
  FAILS(read(fd, pages + page, sizeof(struct smp)), EFAULT);
  munmap(pages, 2 * page);
  drained();
}

static void pass_through(struct smp* buffer) {
  for (int count = 0; count < kWarmUp; count++) {
    *buffer = request_with(++last_tid);
    CHECK(write(fd, buffer, sizeof *buffer) == sizeof *buffer && is_readable(kPatience));
    CHECK(read(fd, buffer, sizeof *buffer) == sizeof *buffer);
  }
}

/* Gives a page that many MADs have just passed through. */
static struct smp* busy_page(void) {
  struct smp* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pass_through(page);
  CHECK(is_readable(kPatience));
  return page;
}

static void a_lost_page_is_a_bad_buffer(void) {
  struct smp* page = busy_page();
  CHECK(mprotect(page, 1, PROT_READ) == 0);
  FAILS(read(fd, page, sizeof *page), EFAULT);
  munmap(page, 1);
  page = busy_page();
  CHECK(munmap(page, 1) == 0);
  FAILS(write(fd, page, sizeof *page), EFAULT);
  FAILS(read(fd, page, sizeof *page), EFAULT);
  drained();
}

/* free() unmaps a large block without passing a wrapper. */
static void a_freed_block_is_a_bad_buffer(void) {
  expect(last_tid);
  struct smp* volatile block = malloc(64 << 20);
  pass_through(block);
  free(block);
  ask();
  FAILS(write(fd, block, sizeof *block), EFAULT);  // NOLINT(clang-analyzer-unix.Malloc)
  FAILS(read(fd, block, sizeof *block), EFAULT);
  drained();
}

static void a_guard_page_in_the_heap_is_a_bad_buffer(void) {
  const long size = sysconf(_SC_PAGESIZE);
  struct smp* page = aligned_alloc(size, size);
  pass_through(page);
  CHECK(is_readable(kPatience) && mprotect(page, size, PROT_NONE) == 0);
  FAILS(write(fd, page, sizeof *page), EFAULT);
  FAILS(read(fd, page, sizeof *page), EFAULT);
  FAILS(read(fd, (char*)sbrk(0) + size, sizeof *page), EFAULT);
  drained();
}

static void a_response_is_there_when_the_write_returns(void) {
  for (int count = 0; count < 200; count++) {
    struct smp response;
    CHECK(count % 2 == 0 || is_readable(0));
    CHECK(read(fd, &response, sizeof response) == sizeof response && tid_of(&response) == last_tid);
    ask();
  }
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void a_poll_waits_its_time(void) {
  for (int wait = 1; wait <= 4; wait++) {
    expect(last_tid);
    const double start = milliseconds();
    CHECK(!is_readable(wait) && milliseconds() - start >= wait);
    warm_up();
  }
}

static void ignore(int number) { (void)number; }

/* The timer fires again, since it may do so before the poll. Linux restarts no poll. */
static void a_signal_ends_a_poll(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
  expect(last_tid);
  setitimer(ITIMER_REAL, &(struct itimerval){{.tv_sec = 1}, {.tv_usec = 300}}, NULL);
  FAILS(poll(&(struct pollfd){fd, POLLIN, 0}, 1, kPatience), EINTR);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static atomic_uint last_received;

static void* receive_for_ever(void* unused) {
  while (last_received != 0) {
    expect(last_received + 1);
    last_received++;
  }
  return unused;
}

/* As in OpenSM, which also ends its receiver in this way. */
static void one_thread_writes_and_one_reads(void) {
  expect(last_tid);
  last_received = last_tid;
  pthread_t receiver;
  pthread_create(&receiver, NULL, receive_for_ever, NULL);
  for (int count = 0; count < 500; count++) {
    for (int window = 0; window < 4; window++) ask();
    while (last_received != last_tid) usleep(1);
  }
  void* result = NULL;
  CHECK(pthread_cancel(receiver) == 0 && pthread_join(receiver, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
  ask();
  drained();
}

static void bad_writes_fail_at_once(void) {
  expect(last_tid);
  struct smp lost = request_with(++last_tid);
  lost.mad.hop_cnt = 2;
  lost.mad.initial_path[2] = kAbsentPort;
  CHECK(put(lost) == sizeof lost);
  FAILS(put(request_with(last_tid)), EINVAL);

  struct smp bad = request_with(++last_tid);
  bad.mad.initial_path[1] = 2;
  bad.mad.dr_slid = htobe16(1); /* Linux checks no route that starts by LID. */
  CHECK(put(bad) == sizeof bad);
  bad.mad.tid = htobe64(++last_tid);
  bad.mad.dr_slid = 0xffff;
  FAILS(put(bad), EINVAL);
  ask();
  bad = request_with(++last_tid);
  bad.mad.hop_cnt = 64;
  FAILS(put(bad), EINVAL);
  bad = request_with(++last_tid);
  bad.umad.agent_id = 1;
  FAILS(put(bad), EIO);
  CHECK(umad_unregister(fd, 0) == 0);
  FAILS(put(request_with(++last_tid)), EIO);
}

static void is_closed(void) {
  struct pollfd file = {fd, POLLIN, 0};
  FAILS(put(request_with(last_tid + 1)), EBADF);
  CHECK(poll(&file, 1, 0) == 1 && file.revents == POLLNVAL);
}

static void a_close_counts_at_once(void) {
  close(fd);
  is_closed();
}

static void a_close_by_number_counts_at_once(void) {
  CHECK(syscall(SYS_close, fd) == 0);
  is_closed();
}

static void a_streams_close_counts_at_once(void) {
  FILE* stream = fdopen(fd, "r+");
  expect(last_tid);
  warm_up();
  fclose(stream);
  is_closed();
}

static void closing_a_range_counts_at_once(void) {
  CHECK(close_range(fd, fd, 0) == 0);
  is_closed();
  open_file();
  warm_up();
  closefrom(fd);
  is_closed();
}

static void an_unseen_close_misleads_no_data(void) {
  ask();
  expect(last_tid - 1);
  /* libc's own syscall(), which no preload library sees. */
  long (*libc_syscall)(long, ...) = NULL;
  *(void**)&libc_syscall = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
  CHECK(libc_syscall(SYS_close, fd) == 0);
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0 && ends[0] == fd);
  char text[sizeof(struct smp)] = "plain";
  FAILS(read(fd, text, sizeof text), EAGAIN);
  CHECK(write(fd, text, sizeof text) == sizeof text);
  CHECK(read(ends[1], text, sizeof text) == sizeof text && !is_readable(0));
  close(ends[1]);
}

/* Asks through the next switch, after the responses that are on their way. */
static int own_port_is_sm(uint8_t way_back) {
  struct smp request = request_with(++last_tid);
  request.mad.attr_id = htobe16(UMAD_SM_ATTR_PORT_INFO);
  request.mad.hop_cnt = 2;
  request.mad.initial_path[2] = way_back;
  CHECK(put(request) == sizeof request);
  struct smp response = take();
  while (tid_of(&response) != last_tid) response = take();
  return response.mad.data[23] & kIsSm;
}

/* An idle server would see the close by itself, so it gets more or less to do meanwhile. */
static void a_close_precedes_the_next_write(void) {
  const uint8_t way_back = take().mad.data[36]; /* NodeInfo's LocalPortNum. */
  for (int backlog = 0; backlog < 40; backlog += 2) {
    const int issm = open("/dev/infiniband/issm0", O_RDWR);
    for (int count = 0; count < 30; count++) CHECK(own_port_is_sm(way_back));
    for (int count = 0; count < backlog; count++) ask();
    close(issm);
    CHECK(!own_port_is_sm(way_back));
  }
}

static long packets_sent(void) {
  long count = -1;
  FILE* file = fopen(SENT, "r");
  CHECK(file && fscanf(file, "%ld", &count) == 1);  // NOLINT(*-to-number-conversion)
  fclose(file);
  return count;
}

/* Linux makes an attribute's text when it is read, however soon after its open. */
static void a_write_precedes_the_read_of_a_counter(void) {
  for (int round = 0; round < 20; round++) {
    const long before = packets_sent();
    const int counter = open(SENT, O_RDONLY);
    char text[32] = "";
    ask();
    CHECK(read(counter, text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == before + 1);
    close(counter);
  }
}

static void writes_precede_a_close(void) {
  expect(last_tid);
  const long before = packets_sent();
  warm_up();
  for (int count = 0; count < 50; count++) ask();
  close(fd);
  fd = -1;
  CHECK(packets_sent() - before == kWarmUp + 1 + 50);
}

static void overflow_keeps_the_order(void) {
  const uint32_t first = last_tid;
  for (int count = 0; count < 500; count++) ask();
  for (uint32_t tid = first; tid < last_tid; tid++) expect(tid);
  drained();
}

enum { kWorkers = 4, kEach = 1000 };
static struct {
  atomic_uint sent;
  atomic_uchar answers[kWorkers * kEach];
}* shared;

static void* work(void* unused) {
  for (int count = 0; count < kEach; count++) {
    struct smp smp = request_with(last_tid + 1 + shared->sent++);
    CHECK(put(smp) == sizeof smp && read(fd, &smp, sizeof smp) == sizeof smp);
    const uint32_t index = tid_of(&smp) - last_tid - 1;
    CHECK(index < kWorkers * kEach && shared->answers[index]++ == 0);
  }
  return unused;
}

static void threads_and_children_share_it(void) {
  expect(last_tid);
  fcntl(fd, F_SETFL, 0);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = fork();
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
  if (child == 0) _exit(0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0 && !is_readable(0));
  munmap(shared, sizeof *shared);
}

/* Its requests have no timeout, so Linux drops their responses. */
static void a_stopped_writer_holds_nobody_up(void) {
  expect(last_tid);
  const pid_t child = fork();
  struct smp lost = request_with(last_tid);
  lost.umad.timeout_ms = 0;
  while (child == 0) {  // NOLINT(bugprone-infinite-loop): it is killed.
    lost.mad.tid = htobe64(++last_tid);
    CHECK(put(lost) == sizeof lost);
  }
  usleep(random() % 2000);
  kill(child, SIGSTOP);
  waitpid(child, NULL, WUNTRACED);
  last_tid += 10000000;
  warm_up();
  drained();
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
}

static void a_killed_sharer_leaves_it_usable(void) {
  expect(last_tid);
  const pid_t child = fork();
  while (child == 0) {  // NOLINT(bugprone-infinite-loop): it is killed.
    ask();
    take();
  }
  usleep(random() % 2000);
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  last_tid += 1000000;
  ask();
  struct smp response = take();
  if (tid_of(&response) != last_tid) response = take();
  CHECK(tid_of(&response) == last_tid && !is_readable(0));
  warm_up();
  drained();
}

#define CASE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {CASE(select_sees_it),
             CASE(a_longer_poll_sees_it),
             CASE(epoll_sees_each_edge),
             CASE(a_raw_wait_ends),
             CASE(a_short_read_keeps_it),
             CASE(a_bad_buffer_keeps_it),
             CASE(a_lost_page_is_a_bad_buffer),
             CASE(a_freed_block_is_a_bad_buffer),
             CASE(a_guard_page_in_the_heap_is_a_bad_buffer),
             CASE(a_response_is_there_when_the_write_returns),
             CASE(a_poll_waits_its_time),
             CASE(a_signal_ends_a_poll),
             CASE(one_thread_writes_and_one_reads),
             CASE(bad_writes_fail_at_once),
             CASE(a_close_counts_at_once),
             CASE(a_close_by_number_counts_at_once),
             CASE(a_streams_close_counts_at_once),
             CASE(closing_a_range_counts_at_once),
             CASE(an_unseen_close_misleads_no_data),
             CASE(a_close_precedes_the_next_write),
             CASE(a_write_precedes_the_read_of_a_counter),
             CASE(writes_precede_a_close),
             CASE(overflow_keeps_the_order),
             CASE(threads_and_children_share_it),
             CASE(a_stopped_writer_holds_nobody_up),
             CASE(a_killed_sharer_leaves_it_usable)};

static void repeat(void (*run)(void)) {
  for (int round = 0; round < 5; round++) {
    open_file();
    warm_up();
    run();
    close(fd);
    putchar('.');
    fflush(stdout);
  }
}

int main(int count, char** words) {
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
    if (count == 2 && strcmp(words[1], cases[index].name) == 0) {
      repeat(cases[index].run);
      return 0;
    }
  }
  return 2;
}
