// What ibv_modify_qp sets, and which changes it allows.
#pragma once

#include "sim/host/verbs/abi.hpp"
#include "sim/host/verbs/adapter.hpp"
#include "sim/host/verbs/address.hpp"

namespace ibtwin::host::verbs {

struct QpAttributes {
  QpState state = QpState::reset;
  /// 0 until the QP is in INIT.
  PortNumber port{};
  std::uint16_t p_key_index = 0;
  std::uint32_t q_key = 0;
  std::uint32_t access = 0;
  AddressVector address;
  QpNumber peer{};
  wire::Mtu path_mtu = wire::Mtu::bytes_256;
  /// The first of each direction.
  wire::Psn receive_psn{};
  wire::Psn send_psn{};
  std::uint8_t timeout = 0;
  std::uint8_t retry_count = 0;
  std::uint8_t rnr_retry = 0;
  std::uint8_t min_rnr_timer = 0;
  /// How many reads and atomics may be outstanding: this QP's, and its peer's.
  std::uint8_t max_reads = 0;
  std::uint8_t max_peer_reads = 0;
  bool notifies_drained = false;
};

/// These throw Refusal, with the attribute that is missing, out of place or out of range.
QpAttributes modified(QpAttributes attributes, const ib_uverbs_modify_qp& request,
                      wire::Service service, const Adapter& adapter);
AddressVector checked_address(const ib_uverbs_qp_dest& given, const Adapter& adapter);

ib_uverbs_qp_dest to_abi(const AddressVector& address);

}  // namespace ibtwin::host::verbs
