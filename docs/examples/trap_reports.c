/* Subscribes to the traps for multicast groups, and answers the SA's Reports in two ways. */
#include "example.h"

enum { kGroupCreated = 66, kGroupDeleted = 67, kQuietMs = 500 };

struct inform_info {
  uint8_t gid[16];
  uint16_t lid_begin, lid_end, reserved;
  uint8_t is_generic, subscribe;
  uint16_t type, trap_number;
  uint32_t qp_and_response_time, producer;
};

static void subscribe(struct agent agent, int trap_number, int is_wanted) {
  void* umad = new_sa_request(own_port().sm_lid, UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO);
  const struct inform_info wanted = {.lid_begin = 0xffff,
                                     .is_generic = 1,
                                     .subscribe = is_wanted,
                                     .type = 0xffff,
                                     .trap_number = htobe16(trap_number),
                                     .qp_and_response_time = htobe32(1 << 8 | 18),
                                     .producer = htobe32(0xffffff)};
  memcpy(((struct umad_sa_packet*)umad_get_mad(umad))->data, &wanted, sizeof wanted);
  must(ask(agent, umad) == 0 ? 0 : -EINVAL, "InformInfo");
  free(umad);
}

static void answer_report(struct agent listener, int timeout_ms) {
  int length = 0;
  void* umad = receive(listener, &length);
  struct umad_sa_packet* report = umad_get_mad(umad);
  printf("Report of trap %d, answered with timeout %d: ", report->data[4] << 8 | report->data[5],
         timeout_ms);
  report->mad_hdr.method = UMAD_METHOD_REPORT_RESP;
  must(umad_send(listener.port, listener.id, umad, kMadSize, timeout_ms, 0), "umad_send");
  free(umad);

  if (umad_poll(listener.port, timeout_ms > 0 ? kPatienceMs : kQuietMs) < 0) {
    printf("poll blocks\n");
    return;
  }
  umad = receive(listener, &length);
  printf("a read of %d bytes with status %d\n", length, umad_status(umad));
  free(umad);
}

int main(void) {
  const struct agent listener = open_agent(UMAD_CLASS_SUBN_ADM, 1, UMAD_METHOD_REPORT);
  const struct agent client = open_agent(UMAD_CLASS_SUBN_ADM, 1, kNoMethod);
  subscribe(client, kGroupCreated, 1);
  subscribe(client, kGroupDeleted, 1);

  /* Wrong: nothing answers a response, so its timeout comes back like a received MAD. */
  ask(client, new_membership(UMAD_METHOD_SET, 0xffff));
  answer_report(listener, 100);

  /* Right: send responses with timeout 0, and look at umad_status() of whatever you read. */
  ask(client, new_membership(UMAD_SA_METHOD_DELETE, 0xffff));
  answer_report(listener, 0);

  subscribe(client, kGroupCreated, 0);
  subscribe(client, kGroupDeleted, 0);
  return 0;
}
