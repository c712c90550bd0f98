/* Two batches of 100 directed SubnGets to the far node of three, with the same transaction ids.
 * With --far it is the program on that node, which answers late. */
#include "example.h"

enum { kBatch = 100, kPermissive = 0xffff };

static int send_get(struct agent agent, unsigned tid, int hop_pointer, int timeout_ms) {
  void* umad = new_umad(kMadSize);
  *(struct umad_smp*)umad_get_mad(umad) =
      (struct umad_smp){.base_version = UMAD_BASE_VERSION,
                        .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
                        .class_version = 1,
                        .method = UMAD_METHOD_GET,
                        .hop_ptr = hop_pointer,
                        .hop_cnt = 2,
                        .tid = htobe64(tid),
                        .attr_id = htobe16(UMAD_SM_ATTR_SM_INFO),
                        .dr_slid = kPermissive,
                        .dr_dlid = kPermissive,
                        .initial_path = {0, 1, 2}};
  umad_set_addr(umad, kPermissive, 0, 0, 0);
  /* umad_send says EIO for everything. The kernel's reason is in errno. */
  const int error = umad_send(agent.port, agent.id, umad, kMadSize, timeout_ms, 3) < 0 ? errno : 0;
  free(umad);
  return error;
}

static void send_batch(struct agent agent, const char* when, int timeout_ms) {
  int sent = 0;
  int refused = 0;
  for (unsigned tid = 1; tid <= kBatch; tid++) {
    const int error = send_get(agent, tid, 0, timeout_ms);
    sent += error == 0;
    refused += error == EINVAL;
  }
  printf("%s: %d sent, %d EINVAL\n", when, sent, refused);
}

/* Holds the requests until one with a higher id says that the second batch has been tried. */
static void answer_late(void) {
  const struct agent agent = open_agent(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 0, UMAD_METHOD_GET);
  printf("listening\n");
  fflush(stdout);
  void* held[kBatch + 1] = {0};
  for (uint32_t tid = 0; tid <= kBatch;) {
    int length = 0;
    void* umad = receive(agent, &length);
    tid = (uint32_t)be64toh(((struct umad_smp*)umad_get_mad(umad))->tid);
    if (tid <= kBatch) held[tid] = umad;
  }
  for (int tid = 1; tid <= kBatch; tid++) {
    if (held[tid] == NULL) continue;
    struct umad_smp* smp = umad_get_mad(held[tid]);
    smp->method = UMAD_METHOD_GET_RESP;
    smp->status = htobe16(UMAD_SMP_DIRECTION);
    must(umad_send(agent.port, agent.id, held[tid], kMadSize, 0, 0), "umad_send");
  }
}

int main(int count, char** words) {
  if (count > 1 && strcmp(words[1], "--far") == 0) {
    answer_late();
    return 0;
  }
  const struct agent agent = open_agent(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 0, kNoMethod);
  send_batch(agent, "first batch", 1000);
  /* Wrong: these ids are still outstanding. */
  send_batch(agent, "the same ids at once", 1000);
  send_get(agent, kBatch + 1, 0, 0);

  /* Right: an id is free again after its response or its timeout. */
  int timeouts = 0;
  for (int index = 0, length = 0; index < kBatch; index++) {
    void* umad = receive(agent, &length);
    timeouts += umad_status(umad) == ETIMEDOUT;
    free(umad);
  }
  printf("%d responses, %d timeouts\n", kBatch - timeouts, timeouts);
  send_batch(agent, "the same ids afterwards", 0);

  printf("sending as a middle hop: %s\n", strerror(send_get(agent, kBatch + 2, 1, 0)));
  return 0;
}
