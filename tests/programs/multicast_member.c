// multicast_member join|leave: joins or leaves the IPoIB broadcast group, and prints its LID.
// multicast_member join GUID...: makes those ports members, by proxy.
// multicast_member send LID COUNT: sends that many datagrams to a multicast LID.
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t broadcast[16] = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0,    0,
                                0,    0,    0,    0,    0xff, 0xff, 0xff, 0xff};

static int change_membership(struct ibmad_port* port, unsigned method, char** guids, int count) {
  enum { mgid_bit = 1, port_gid_bit = 2, join_state_bit = 1 << 16, full_member = 1 };
  ib_portid_t sm = {0};
  ibmad_gid_t own;
  if (ib_resolve_smlid_via(&sm, 0, port) < 0 ||
      ib_resolve_self_via(&(ib_portid_t){0}, NULL, &own, port) < 0)
    return 1;

  for (int done = 0; done == 0 || done < count; ++done) {
    if (count > 0) mad_set_field64(own, 0, IB_GID_GUID_F, strtoull(guids[done], NULL, 16));
    uint8_t record[IB_SA_DATA_SIZE] = {0};
    mad_set_array(record, 0, IB_SA_MCM_MGID_F, broadcast);
    mad_set_array(record, 0, IB_SA_MCM_PORTGID_F, own);
    mad_set_field(record, 0, IB_SA_MCM_JOIN_STATE_F, full_member);
    ib_sa_call_t call = {.method = method,
                         .attrid = IB_SA_ATTR_MCRECORD,
                         .mask = mgid_bit | port_gid_bit | join_state_bit};
    if (sa_rpc_call(port, record, &sm, &call, 0) == NULL) return 1;
    printf("%#x\n", mad_get_field(record, 0, IB_SA_MCM_MLID_F));
  }
  return 0;
}

static int send_datagrams(struct ibmad_port* port, int lid, long count) {
  void* packet = calloc(1, umad_size() + IB_MAD_SIZE);
  if (packet == NULL) return 1;
  void* mad = umad_get_mad(packet);
  mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
  mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, IB_PERFORMANCE_CLASS);
  mad_set_field(mad, 0, IB_MAD_CLASSVER_F, 1);
  mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_SEND);
  umad_set_addr(packet, lid, 0xffffff, 0, (int)IB_DEFAULT_QP1_QKEY);
  int result = 0;
  for (long sent = 0; sent < count && result == 0; ++sent) {
    mad_set_field64(mad, 0, IB_MAD_TRID_F, (uint64_t)sent + 1);
    result = umad_send(mad_rpc_portid(port), mad_rpc_class_agent(port, IB_PERFORMANCE_CLASS),
                       packet, IB_MAD_SIZE, 0, 0);
  }
  free(packet);
  return result != 0;
}

int main(int count, char** words) {
  int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_SA_CLASS, IB_PERFORMANCE_CLASS};
  struct ibmad_port* port = mad_rpc_open_port(NULL, 0, classes, 4);
  if (port == NULL) return 1;
  int status = 2;
  if (count >= 2 && strcmp(words[1], "join") == 0) {
    status = change_membership(port, IB_MAD_METHOD_SET, words + 2, count - 2);
  } else if (count == 2 && strcmp(words[1], "leave") == 0) {
    status = change_membership(port, IB_MAD_METHOD_DELETE, NULL, 0);
  } else if (count == 4 && strcmp(words[1], "send") == 0) {
    status = send_datagrams(port, (int)strtol(words[2], NULL, 0), strtol(words[3], NULL, 0));
  }
  mad_rpc_close_port(port);
  return status;
}
