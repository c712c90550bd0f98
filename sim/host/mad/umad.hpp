// What programs exchange with /dev/infiniband/umadN.
#pragma once

#include <rdma/ib_user_mad.h>

#include <bitset>
#include <cstdint>
#include <vector>

#include "sim/host/device_file.hpp"
#include "sim/wire/mad.hpp"

namespace ibtwin::host {

using Header = ib_user_mad_hdr;

inline constexpr std::size_t short_header_size = sizeof(ib_user_mad_hdr_old);
inline constexpr unsigned max_agents = 32;

/// What one read returns: a MAD, a reassembled RMPP message or a timeout report.
struct Message {
  Header header{};
  std::size_t length = wire::Mad::size;
  /// The first 256 bytes.
  wire::Mad mad;
  /// Empty unless the message is longer than that.
  std::vector<std::uint8_t> whole;

  [[nodiscard]] Bytes bytes() const {
    return whole.empty() ? Bytes(mad.bytes).first(length) : Bytes(whole);
  }
};

/// What either of the two registration calls asks for.
struct Registration {
  QpNumber qp = QpNumber::gsi;
  wire::MgmtClass mgmt_class = wire::MgmtClass::none;
  unsigned class_version = 0;
  unsigned rmpp_version = 0;
  bool user_rmpp = false;
  std::uint32_t oui = 0;
  std::bitset<128> methods;
  /// The built-in manager's agents get their requests first, yet keep no program from registering.
  bool is_built_in = false;
};

}  // namespace ibtwin::host
