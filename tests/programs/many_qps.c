// Usage: many_qps COUNT. Connects that many QPs on the host's first adapter to as many on its
// second, and sends a write on each. Prints how many arrived, and the seconds of both steps.
#include <time.h>

#include "verbs_setup.h"

struct side {
  struct ibv_context* context;
  struct ibv_cq* cq;
  struct ibv_mr* mr;
  struct ibv_qp** qps;
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct side make_side(int device, int count) {
  struct side side = {.context = open_device(device),
                      .qps = (struct ibv_qp**)calloc(count, sizeof(void*))};
  struct ibv_pd* pd = ibv_alloc_pd(side.context);
  side.mr = ibv_reg_mr(pd, calloc(count, 8), count * 8UL, all_rights);
  MUST(side.mr);
  side.cq = ibv_create_cq(side.context, count, NULL, NULL, 0);
  MUST(side.cq);
  for (int index = 0; index < count; ++index) side.qps[index] = create_qp(pd, side.cq, 8);
  return side;
}

int main(int argc, char** argv) {
  MUST(argc == 2);
  const int count = (int)strtol(argv[1], NULL, 10);
  const double start = now();
  const struct side one = make_side(0, count);
  const struct side other = make_side(1, count);
  const int lids[2] = {lid_of(one.context), lid_of(other.context)};
  for (int index = 0; index < count; ++index) {
    connect_qp(one.qps[index], lids[1], other.qps[index]->qp_num, 14, 0);
    connect_qp(other.qps[index], lids[0], one.qps[index]->qp_num, 14, 0);
  }

  const double connected = now();
  uint64_t* written = other.mr->addr;
  *(uint64_t*)one.mr->addr = 1;
  for (int index = 0; index < count; ++index) {
    MUST(!post(one.qps[index], IBV_WR_RDMA_WRITE, one.mr, 8, (uintptr_t)&written[index],
               other.mr->rkey));
  }
  for (int done = 0; done < count;) {
    struct ibv_wc completion = {};
    done += ibv_poll_cq(one.cq, 1, &completion);
    MUST(completion.status == IBV_WC_SUCCESS);
  }
  uint64_t arrived = 0;
  for (int index = 0; index < count; ++index) arrived += written[index];
  printf("%lu %f %f\n", (unsigned long)arrived, connected - start, now() - connected);
  return 0;
}
