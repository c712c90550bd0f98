// Opening a device and connecting an RC QP, for the verbs programs of the tests.
#pragma once

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(condition)   \
  do {                    \
    if (!(condition)) {   \
      perror(#condition); \
      exit(1);            \
    }                     \
  } while (0)

enum {
  all_rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
               IBV_ACCESS_REMOTE_ATOMIC
};

static inline struct ibv_context* open_device(int index) {
  int count = 0;
  struct ibv_device** devices = ibv_get_device_list(&count);
  MUST(index < count);
  struct ibv_context* context = ibv_open_device(devices[index]);
  MUST(context);
  ibv_free_device_list(devices);
  return context;
}

static inline int lid_of(struct ibv_context* context) {
  struct ibv_port_attr port;
  MUST(ibv_query_port(context, 1, &port) == 0);
  return port.lid;
}

static inline struct ibv_qp* create_qp(struct ibv_pd* pd, struct ibv_cq* cq, unsigned depth) {
  struct ibv_qp_init_attr wanted = {
      .send_cq = cq, .recv_cq = cq, .cap = {depth, depth, 1, 1, 0}, .qp_type = IBV_QPT_RC};
  struct ibv_qp* qp = ibv_create_qp(pd, &wanted);
  MUST(qp);
  return qp;
}

static inline void connect_qp(struct ibv_qp* qp, int lid, unsigned peer, int timeout,
                              int p_key_index) {
  struct ibv_qp_attr values = {.qp_state = IBV_QPS_INIT,
                               .path_mtu = IBV_MTU_1024,
                               .dest_qp_num = peer,
                               .qp_access_flags = all_rights,
                               .ah_attr = {.dlid = lid, .port_num = 1},
                               .pkey_index = p_key_index,
                               .max_rd_atomic = 1,
                               .max_dest_rd_atomic = 1,
                               .min_rnr_timer = 12,
                               .port_num = 1,
                               .timeout = timeout,
                               .retry_cnt = 7,
                               .rnr_retry = 7};
  MUST(!ibv_modify_qp(qp, &values,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
  values.qp_state = IBV_QPS_RTR;
  MUST(!ibv_modify_qp(qp, &values,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
  values.qp_state = IBV_QPS_RTS;
  MUST(!ibv_modify_qp(qp, &values,
                      IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

/// From or to the start of the region. An atomic adds 1. Gives 0 or an errno.
static inline int post(struct ibv_qp* qp, enum ibv_wr_opcode opcode, struct ibv_mr* mr,
                       unsigned size, uint64_t address, unsigned r_key) {
  struct ibv_sge buffer = {(uintptr_t)mr->addr, size, mr->lkey};
  struct ibv_send_wr request = {.sg_list = &buffer,
                                .num_sge = 1,
                                .opcode = opcode,
                                .send_flags = IBV_SEND_SIGNALED,
                                .imm_data = htobe32(0xfeed),
                                .wr.rdma = {address, r_key}};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    request.wr.atomic.compare_add = 1;
    request.wr.atomic.rkey = r_key;
  }
  struct ibv_send_wr* refused = NULL;
  return ibv_post_send(qp, &request, &refused);
}
