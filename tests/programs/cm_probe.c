// Puts questions to the connection manager, and prints nothing that differs between machines.
// tests/fixtures has what Linux answers.
//
//   cm_probe SERVER CLIENT     Two IPv4 addresses of this host, or the same one twice.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(call) printf("%s: %s\n", #call, (call) == 0 ? "ok" : strerrorname_np(errno))
#define MUST(call) ((call) == 0 ? (void)0 : (perror(#call), exit(1)))

static const char* server;
static const char* client;
static struct rdma_event_channel* passive;
static struct rdma_event_channel* active;

static struct sockaddr* at(const char* address, int port) {
  static struct sockaddr_in places[2];
  static int turn;
  struct sockaddr_in* place = &places[turn++ % 2];
  *place = (struct sockaddr_in){AF_INET, htons(port), {inet_addr(address)}, {0}};
  return (struct sockaddr*)place;
}

static struct rdma_cm_id* next_event(struct rdma_event_channel* channel) {
  struct rdma_cm_event* event = NULL;
  MUST(rdma_get_cm_event(channel, &event));
  struct rdma_cm_id* id = event->id;
  const struct rdma_conn_param* given = &event->param.conn;
  printf("%s %s, status %d, %d bytes \"%s\"", channel == active ? "active" : "passive",
         rdma_event_str(event->event), event->status, given->private_data_len,
         given->private_data_len > 0 ? (const char*)given->private_data : "");
  if (id->qp_type == IBV_QPT_UD) {
    printf(", qp %#x, qkey %#x\n", event->param.ud.qp_num, event->param.ud.qkey);
  } else {
    printf(", qp %#x, resources %d, depth %d, flow %d, retries %d and %d, srq %d\n", given->qp_num,
           given->responder_resources, given->initiator_depth, given->flow_control,
           given->retry_count, given->rnr_retry_count, given->srq);
  }
  rdma_ack_cm_event(event);
  return id;
}

static struct rdma_cm_id* new_id(struct rdma_event_channel* channel, enum rdma_port_space space) {
  struct rdma_cm_id* id = NULL;
  MUST(rdma_create_id(channel, &id, NULL, space));
  return id;
}

static struct rdma_cm_id* listening(enum rdma_port_space space, int port) {
  struct rdma_cm_id* id = new_id(passive, space);
  MUST(rdma_bind_addr(id, at(server, port)));
  MUST(rdma_listen(id, 4));
  return id;
}

static struct rdma_cm_id* connecting(enum rdma_port_space space, int port, unsigned qp) {
  static int own_port = 5000;
  struct rdma_cm_id* id = new_id(active, space);
  MUST(rdma_resolve_addr(id, at(client, own_port++), at(server, port), 20000));
  next_event(active);
  MUST(rdma_resolve_route(id, 20000));
  next_event(active);
  struct rdma_conn_param offer = {"hello", 6, 3, 2, 1, 6, 5, 1, qp};
  MUST(rdma_connect(id, &offer));
  return id;
}

static void show_qp(struct rdma_cm_id* id) {
  for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; ++state) {
    struct ibv_qp_attr given = {.qp_state = state};
    int mask = 0;
    if (rdma_init_qp_attr(id, &given, &mask) != 0) {
      printf("  state %d: %s\n", state, strerrorname_np(errno));
      continue;
    }
    printf("  state %d: mask %#x, access %d, peer %#x, reads %d and %d, retries %d and %d\n", state,
           mask, given.qp_access_flags, given.dest_qp_num, given.max_rd_atomic,
           given.max_dest_rd_atomic, given.retry_cnt, given.rnr_retry);
  }
}

static struct rdma_conn_param answer = {"welcome", 8, 1, 2, 0, 0, 4, 0, 0x222};

static void connect_and_disconnect(void) {
  struct rdma_cm_id* near = connecting(RDMA_PS_TCP, 4000, 0x111);
  show_qp(near);
  struct rdma_cm_id* far = next_event(passive);
  printf("from port %d to %d\n", ntohs(rdma_get_dst_port(far)), ntohs(rdma_get_src_port(far)));
  show_qp(far);
  MUST(rdma_accept(far, &answer));
  next_event(active);
  show_qp(near);
  MUST(rdma_establish(near));
  next_event(passive);
  SHOW(rdma_notify(far, IBV_EVENT_COMM_EST));
  MUST(rdma_disconnect(near));
  next_event(passive);
  MUST(rdma_disconnect(far));
  next_event(active);
  SHOW(rdma_disconnect(near));
  rdma_destroy_id(near);
  rdma_destroy_id(far);
}

static void be_rejected(void) {
  struct rdma_cm_id* near = connecting(RDMA_PS_TCP, 4001, 0x112);
  rdma_destroy_id(next_event(active));

  near = connecting(RDMA_PS_TCP, 4000, 0x113);
  struct rdma_cm_id* far = next_event(passive);
  MUST(rdma_reject(far, "no", 3));
  next_event(active);
  SHOW(rdma_accept(far, &answer));
  rdma_destroy_id(near);
  rdma_destroy_id(far);
}

static void reuse_a_qp(void) {
  struct rdma_cm_id* near = connecting(RDMA_PS_TCP, 4000, 0x114);
  struct rdma_cm_id* far = next_event(passive);
  MUST(rdma_accept(far, &answer));
  next_event(active);
  MUST(rdma_establish(near));
  next_event(passive);

  // Its events go elsewhere, so that the order of the two messages does not show.
  MUST(rdma_migrate_id(near, passive));
  connecting(RDMA_PS_TCP, 4000, 0x114);
  rdma_destroy_id(next_event(active));
  rdma_destroy_id(next_event(passive));
  rdma_destroy_id(next_event(passive));
  (void)far;
}

static void look_up_datagram_qps(void) {
  struct rdma_cm_id* listener = listening(RDMA_PS_UDP, 4000);
  connecting(RDMA_PS_UDP, 4000, 0x115);
  MUST(rdma_accept(next_event(passive), &answer));
  next_event(active);
  connecting(RDMA_PS_UDP, 4000, 0x116);
  MUST(rdma_reject(next_event(passive), "no", 3));
  next_event(active);
  rdma_destroy_id(listener);
  connecting(RDMA_PS_UDP, 4000, 0x117);
  next_event(active);
}

static void make_mistakes(void) {
  int on = 1;
  struct rdma_cm_event* event = NULL;
  struct rdma_cm_id* id = new_id(active, RDMA_PS_TCP);
  SHOW(rdma_bind_addr(id, at(server, 4000)));
  SHOW(rdma_bind_addr(id, at("0.0.0.0", 4000)));
  SHOW(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &on, sizeof on));
  SHOW(rdma_set_option(id, RDMA_OPTION_ID, 99, &on, sizeof on));
  SHOW(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof on));
  SHOW(rdma_bind_addr(id, at(server, 4002)));
  SHOW(rdma_bind_addr(id, at(server, 4003)));
  SHOW(rdma_resolve_route(id, 1000));
  SHOW(rdma_connect(id, &answer));
  SHOW(rdma_disconnect(id));
  SHOW(rdma_join_multicast(id, at("239.1.1.1", 0), NULL));

  struct rdma_cm_id* twin = new_id(active, RDMA_PS_TCP);
  MUST(rdma_set_option(twin, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof on));
  SHOW(rdma_bind_addr(twin, at(server, 4002)));
  SHOW(rdma_listen(twin, 1));

  // A destroyed id takes its unread events with it.
  struct pollfd channel = {.fd = active->fd, .events = POLLIN};
  MUST(rdma_resolve_addr(id, NULL, at(server, 4000), 20000));
  printf("readable: %d\n", poll(&channel, 1, 20000));
  rdma_destroy_id(id);
  printf("readable: %d\n", poll(&channel, 1, 0));
  fcntl(active->fd, F_SETFL, O_NONBLOCK);
  SHOW(rdma_get_cm_event(active, &event));
}

int main(int count, char** words) {
  if (count != 3) return 2;
  server = words[1];
  client = words[2];
  passive = rdma_create_event_channel();
  active = rdma_create_event_channel();
  MUST(passive == NULL || active == NULL);
  listening(RDMA_PS_TCP, 4000);
  connect_and_disconnect();
  be_rejected();
  look_up_datagram_qps();
  reuse_a_qp();
  make_mistakes();
  return 0;
}
