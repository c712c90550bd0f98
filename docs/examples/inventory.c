/* An inventory that misses records, because it takes every reply for 256 bytes. */
#include "example.h"

enum { kLastSegment = 4, kAck = 2 };

/* The RMPP header, which libibumad's own struct does not spell out. */
struct segment {
  struct umad_hdr mad;
  uint8_t version, type, flags, status;
  uint32_t number, length_or_window;
};

struct table {
  const char* name;
  int attribute;
  unsigned lid;
  /* If there is one, it plays the SA with 27 records of 64 bytes. */
  const struct agent* responder;
};

static void ask_for(struct agent client, struct table table) {
  void* request = new_sa_request(table.lid, UMAD_SA_METHOD_GET_TABLE, table.attribute);
  must(umad_send(client.port, client.id, request, kMadSize, kPatienceMs, 0), "umad_send");
  if (table.responder != NULL) answer_with_table(*table.responder, 27, 64);
  free(request);
}

/* An agent without RMPP sees the segments as they cross, and must acknowledge them itself. */
static void show_segments(struct table table) {
  const struct agent raw = open_agent(UMAD_CLASS_SUBN_ADM, 0, kNoMethod);
  ask_for(raw, table);
  printf("%s: PayloadLengths", table.name);
  for (int is_last = 0, length = 0; !is_last;) {
    void* umad = receive(raw, &length);
    struct segment* segment = umad_get_mad(umad);
    printf(" %u", be32toh(segment->length_or_window));
    is_last = segment->flags & kLastSegment;
    segment->mad.method ^= UMAD_METHOD_RESP_MASK;
    segment->type = kAck;
    segment->flags = UMAD_RMPP_FLAG_ACTIVE;
    segment->length_or_window = htobe32(be32toh(segment->number) + 1);
    must(umad_send(raw.port, raw.id, umad, kMadSize, 0, 0), "umad_send");
    free(umad);
  }
  printf("\n");
}

static void count_records(struct table table) {
  const struct agent client = open_agent(UMAD_CLASS_SUBN_ADM, 1, kNoMethod);
  ask_for(client, table);
  int length = 0;
  void* umad = receive(client, &length);
  const int record_size = 8 * be16toh(((struct umad_sa_packet*)umad_get_mad(umad))->attr_offset);
  printf("  wrong: 256 bytes assumed, %d records\n", (kMadSize - kSaHeaderSize) / record_size);
  printf("  right: %d bytes delivered, %d records of %d bytes\n", length,
         (length - kSaHeaderSize) / record_size, record_size);
  free(umad);
}

static void show(struct table table) {
  show_segments(table);
  count_records(table);
}

int main(int count, char** words) {
  const umad_port_t port = own_port();
  if (count > 1 && strcmp(words[1], "--responder") == 0) {
    const struct agent responder = open_agent(UMAD_CLASS_SUBN_ADM, 1, UMAD_SA_METHOD_GET_TABLE);
    show((struct table){"PortInfoRecords", UMAD_SA_ATTR_PORT_INFO_REC, port.base_lid, &responder});
  } else {
    show((struct table){"NodeRecords", UMAD_SA_ATTR_NODE_REC, port.sm_lid, NULL});
    show((struct table){"PortInfoRecords", UMAD_SA_ATTR_PORT_INFO_REC, port.sm_lid, NULL});
  }
  return 0;
}
