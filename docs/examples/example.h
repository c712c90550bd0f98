/* What the examples share. They are plain libibumad programs, and run on hardware as they are. */
#pragma once

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMadSize = 256, kSaHeaderSize = 56, kPatienceMs = 20000, kNoMethod = 0 };

struct agent {
  int port;
  int id;
};

static inline int must(int result, const char* what) {
  if (result >= 0) return result;
  fprintf(stderr, "%s: %s\n", what, strerror(-result));
  exit(1);
}

/* Opens the first port, and takes the requests of one method if asked to. */
static inline struct agent open_agent(int mgmt_class, int rmpp_version, int method) {
  long methods[16 / sizeof(long)] = {method == kNoMethod ? 0 : 1L << method};
  const int version = mgmt_class == UMAD_CLASS_SUBN_ADM ? UMAD_SA_CLASS_VERSION : 1;
  const int port = must(umad_open_port(NULL, 0), "umad_open_port");
  return (struct agent){
      port, must(umad_register(port, mgmt_class, version, rmpp_version, methods), "umad_register")};
}

static inline umad_port_t own_port(void) {
  umad_port_t port;
  must(umad_get_port(NULL, 0, &port), "umad_get_port");
  return port;
}

/* Call it after opening a port: until then umad_size() is too small. */
static inline void* new_umad(int length) { return calloc(1, umad_size() + length); }

static inline void* new_sa_request(unsigned lid, int method, int attribute) {
  static unsigned last_tid;
  void* umad = new_umad(kMadSize);
  struct umad_hdr* header = umad_get_mad(umad);
  *header = (struct umad_hdr){.base_version = UMAD_BASE_VERSION,
                              .mgmt_class = UMAD_CLASS_SUBN_ADM,
                              .class_version = UMAD_SA_CLASS_VERSION,
                              .method = method,
                              .tid = htobe64(++last_tid),
                              .attr_id = htobe16(attribute)};
  umad_set_addr(umad, lid, 1, 0, UMAD_QKEY);
  return umad;
}

/* The next message, whatever its size. */
static inline void* receive(struct agent agent, int* length) {
  void* umad = NULL;
  int result = -ENOSPC;
  for (*length = kMadSize; result == -ENOSPC;) {
    free(umad);
    umad = new_umad(*length);
    result = umad_recv(agent.port, umad, length, kPatienceMs);
  }
  must(result, "umad_recv");
  return umad;
}

/* Sends a request, and gives the MAD status of its response. */
static inline unsigned ask(struct agent agent, void* request) {
  int length = 0;
  must(umad_send(agent.port, agent.id, request, kMadSize, kPatienceMs, 0), "umad_send");
  void* response = receive(agent, &length);
  must(-umad_status(response), "the response");
  const unsigned status = be16toh(((struct umad_hdr*)umad_get_mad(response))->status);
  free(response);
  return status;
}

/* Plays the SA for one request: answers it with a table of made-up records. */
static inline void answer_with_table(struct agent server, int records, int record_size) {
  int length = 0;
  void* request = receive(server, &length);
  length = kSaHeaderSize + records * record_size;
  void* response = new_umad(length);
  memcpy(response, request, umad_size() + kSaHeaderSize);
  struct umad_sa_packet* table = umad_get_mad(response);
  table->mad_hdr.method |= UMAD_METHOD_RESP_MASK;
  table->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
  table->attr_offset = htobe16(record_size / 8);
  unsigned char* bytes = umad_get_mad(response);
  for (int index = kSaHeaderSize; index < length; index++) bytes[index] = index % 251;
  must(umad_send(server.port, server.id, response, length, 0, 0), "umad_send");
  free(request);
  free(response);
}

/* A request to create and join, or to leave, one multicast group. */
static inline void* new_membership(int method, unsigned p_key) {
  const umad_port_t port = own_port();
  void* umad = new_sa_request(port.sm_lid, method, UMAD_SA_ATTR_MCMEMBER_REC);
  struct umad_sa_packet* request = umad_get_mad(umad);
  struct umad_sa_mcmember_record* record = (void*)request->data;
  const unsigned char group[16] = {0xff, 0x12, 0xe0, 0x01, 0xff, 0xff, [15] = 1};
  memcpy(record->mgid, group, sizeof group);
  memcpy(record->portgid, &port.gid_prefix, 8);
  memcpy(record->portgid + 8, &port.port_guid, 8);
  record->qkey = htobe32(0x1234);
  record->pkey = htobe16(p_key);
  umad_sa_mcm_set_join_state(record, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
  request->comp_mask = htobe64(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
                               UMAD_SA_MCM_COMP_MASK_QKEY | UMAD_SA_MCM_COMP_MASK_TCLASS |
                               UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_SL |
                               UMAD_SA_MCM_COMP_MASK_FLOW_LABEL | UMAD_SA_MCM_COMP_MASK_JOIN_STATE);
  return umad;
}
