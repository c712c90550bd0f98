// One end of an RC connection. It prints its address, and then answers each line of standard input
// with a line: see run(). It waits on a completion channel, so it uses no CPU in between.
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "verbs_setup.h"

enum { size = 1 << 20 };

static struct ibv_context* context;
static struct ibv_pd* pd;
static struct ibv_cq* cq;
static struct ibv_qp* qp;
static struct ibv_mr* mr;
static uint64_t* words;
static uint64_t peer_address;
static unsigned peer_key;

static void set_up(int device, size_t registered) {
  context = open_device(device);
  words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pd = ibv_alloc_pd(context);
  MUST(pd);
  mr = ibv_reg_mr(pd, words, registered, all_rights);
  MUST(mr);
  cq = ibv_create_cq(context, 64, NULL, ibv_create_comp_channel(context), 0);
  MUST(cq);
  qp = create_qp(pd, cq, 16);
}

static void print_address(void) {
  printf("%d %u %" PRIuPTR " %u\n", lid_of(context), qp->qp_num, (uintptr_t)words, mr->rkey);
}

static struct ibv_wc next_completion(void) {
  struct ibv_wc completion;
  while (ibv_poll_cq(cq, 1, &completion) == 0) {
    ibv_req_notify_cq(cq, 0);
    if (ibv_poll_cq(cq, 1, &completion) == 1) break;
    void* unused = NULL;
    MUST(ibv_get_cq_event(cq->channel, &cq, &unused) == 0);
    ibv_ack_cq_events(cq, 1);
  }
  return completion;
}

/// The completion's status, or the negated errno of ibv_post_send.
static int transfer(enum ibv_wr_opcode opcode, unsigned length) {
  const int error = post(qp, opcode, mr, length, peer_address, peer_key);
  return error != 0 ? -error : (int)next_completion().status;
}

/// Adds 1 to the peer's first word again and again, as long as each old value is the right one.
static void count_to(uint64_t last) {
  uint64_t done = 0;
  int status = 0;
  while (done < last && (status = transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, 8)) == 0 && *words == done)
    ++done;
  printf("%" PRIu64 " %d\n", done, status);
}

/// Writes word N to the peer's word 2N, for 15 words with one doorbell. Every other one is inline.
static int spread_words(void) {
  enum { count = 15 };
  struct ibv_sge buffers[count];
  struct ibv_send_wr requests[count];
  for (unsigned index = 0; index < count; ++index) {
    words[index] = 0x100 + index;
    const int is_last = index + 1 == count;
    buffers[index] = (struct ibv_sge){(uintptr_t)&words[index], 8, index % 2 ? 0 : mr->lkey};
    requests[index] = (struct ibv_send_wr){
        .next = is_last ? NULL : &requests[index + 1],
        .sg_list = &buffers[index],
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .send_flags = (is_last ? IBV_SEND_SIGNALED : 0) | (index % 2 ? IBV_SEND_INLINE : 0),
        .wr.rdma = {peer_address + 16UL * index, peer_key}};
  }
  struct ibv_send_wr* refused = NULL;
  MUST(ibv_post_send(qp, requests, &refused) == 0);
  return (int)next_completion().status;
}

/// Keeps its send queue full for ever.
static void flood(void) {
  puts("flooding");
  for (;;) {
    if (post(qp, IBV_WR_RDMA_WRITE, mr, size, peer_address, peer_key) != 0) next_completion();
  }
}

/// Overwrites all that it shares with the simulator for this context, and rings the doorbell.
/// Prints the number of bytes.
static void scribble(unsigned seed) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (char line[512]; fgets(line, sizeof line, maps);) {
    unsigned char* start = NULL;
    unsigned char* end = NULL;
    if (!strstr(line, "uverbs") || sscanf(line, "%p-%p", (void**)&start, (void**)&end) != 2)
      continue;
    for (count += end - start; start < end; ++start)
      *start = rand_r(&seed) % 4 == 0 ? rand_r(&seed) : 0;
  }
  fclose(maps);
  const uint32_t doorbell[8] = {IB_USER_VERBS_CMD_POST_SEND, 8 | 1 << 16, 0, 0, qp->handle};
  MUST(write(context->cmd_fd, doorbell, sizeof doorbell) == sizeof doorbell);
  printf("%d\n", count);
}

/// The child registers its own copy of the memory, and takes the commands until it exits.
static void hand_over_to_child(void) {
  if (fork() == 0) {
    mr = ibv_reg_mr(pd, words, size, all_rights);
    MUST(mr);
    print_address();
  } else {
    wait(NULL);
    puts("back");
  }
}

/// Each child is killed at another moment of setting up and of writing to itself.
static void kill_children(unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    int ready[2];
    MUST(pipe(ready) == 0);
    const pid_t child = fork();
    if (child == 0) {
      if (index % 2 == 0) close(ready[1]);
      set_up(0, 65536);
      connect_qp(qp, lid_of(context), qp->qp_num, 14, 0);
      peer_address = (uintptr_t)words;
      peer_key = mr->rkey;
      close(ready[1]);
      for (;;) transfer(IBV_WR_RDMA_WRITE, 65536);
    }
    close(ready[1]);
    MUST(read(ready[0], ready + 1, 1) == 0);
    close(ready[0]);
    usleep(index % 50 * 30);
    kill(child, SIGKILL);
    wait(NULL);
  }
  puts("0");
}

/// The errno of registering a page that has these protections, or a hole for -1.
static int try_registering(int protection, int rights) {
  char* pages = mmap(NULL, 3 * 65536, protection < 0 ? PROT_READ | PROT_WRITE : protection,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (protection < 0) munmap(pages + 65536, 65536);
  return ibv_reg_mr(pd, pages, 3 * 65536, rights) ? 0 : errno;
}

static int post_receive(unsigned length) {
  struct ibv_sge buffer = {(uintptr_t)words, length, mr->lkey};
  struct ibv_recv_wr request = {.sg_list = &buffer, .num_sge = 1};
  struct ibv_recv_wr* refused = NULL;
  return ibv_post_recv(qp, &request, &refused);
}

static void print_event(void) {
  struct ibv_async_event event;
  const int result = ibv_get_async_event(context, &event);
  puts(result == 0 ? ibv_event_type_str(event.event_type) : "no more");
  if (result == 0) ibv_ack_async_event(&event);
}

/// Closes the descriptor after copying it, and goes on with the copy.
static int move_descriptor(void) {
  const int copy = dup(context->cmd_fd);
  close(context->cmd_fd);
  context->cmd_fd = copy;
  return 0;
}

static void run(const char* name, const int64_t* numbers) {
#define ON(word) if (strcmp(name, word) == 0)
  ON("connect") {
    connect_qp(qp, numbers[0], numbers[1], numbers[4], numbers[5]);
    peer_address = numbers[2];
    peer_key = numbers[3];
    puts("0");
  }
  ON("aim") printf("%d\n", (peer_address = numbers[0], peer_key = numbers[1], 0));
  ON("transfer") printf("%d\n", transfer(numbers[0], numbers[1]));
  ON("receive") printf("%d\n", post_receive(numbers[0]));
  ON("wait") printf("%d\n", next_completion().status);
  ON("count") count_to(numbers[0]);
  ON("spread") printf("%d\n", spread_words());
  ON("flood") flood();
  ON("fill") printf("%d\n", memset(words, numbers[0], size) == NULL);
  ON("word") printf("%" PRIx64 "\n", words[numbers[0]]);
  ON("event") print_event();
  ON("scribble") scribble(numbers[0]);
  ON("fork") hand_over_to_child();
  ON("exit") _exit(0);
  ON("kills") kill_children(numbers[0]);
  ON("register") printf("%d\n", try_registering(numbers[0], numbers[1]));
  ON("unmap") printf("%d\n", munmap(words, size));
  ON("protect") printf("%d\n", mprotect(words, size, PROT_READ));
  ON("exec") execlp("cat", "cat", NULL);
  ON("move") printf("%d\n", move_descriptor());
  ON("destroy") printf("%d\n", ibv_destroy_qp(qp) || ibv_destroy_cq(cq));
  ON("close") printf("%d\n", ibv_close_device(context));
}

int main(int argc, char** argv) {
  setlinebuf(stdout);
  set_up(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0, size);
  print_address();
  for (char line[256]; fgets(line, sizeof line, stdin);) {
    char* rest = line + strcspn(line, " \n");
    *rest++ = '\0';
    int64_t numbers[6];
    for (int index = 0; index < 6; ++index) numbers[index] = strtoll(rest, &rest, 0);
    run(line, numbers);
    memset(line, 0, sizeof line);
  }
  return 0;
}
