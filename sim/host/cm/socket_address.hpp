// One end of a connection, as a program names it: by IPv4, IPv6 or a GID.
#pragma once

#include <optional>
#include <string>

#include "sim/host/addresses.hpp"
#include "sim/host/cm/abi.hpp"

namespace ibtwin::host::cm {

/// Sixteen bytes in network order. An IPv4 address takes the last four.
using AddressBytes = wire::Block<16>;

AddressBytes to_bytes(const Gid& gid);
Gid to_gid(const AddressBytes& bytes);

/// The service id of a port in a port space (IBA vol. 1, annex A11.3).
constexpr std::uint64_t service_id_of(PortSpace space, std::uint16_t port) {
  return std::uint64_t{raw(space)} << 16U | port;
}

struct SocketAddress {
  sa_family_t family = AF_UNSPEC;
  AddressBytes bytes;
  std::uint16_t port = 0;
  /// Not for IPv4.
  std::uint32_t flow_information = 0;
  // The rest is for AF_IB.
  PKey p_key = PKey::none;
  std::uint64_t service_id = 0;
  std::uint64_t service_mask = 0;

  static SocketAddress of(IpAddress address, std::uint16_t port);
  static SocketAddress of(const Gid& gid, PKey p_key, std::uint64_t service_id);
  /// Empty unless the family is known, and `size` is that of its structure.
  static std::optional<SocketAddress> read(const __kernel_sockaddr_storage& from, std::size_t size);
  /// Gives the size.
  std::uint16_t write(__kernel_sockaddr_storage& into) const;

  [[nodiscard]] IpAddress ip() const;
  [[nodiscard]] bool is_zero() const { return bytes == AddressBytes{}; }
  /// Whether it stands for no port in particular: the wildcard, or a loopback address that is not
  /// the fabric's.
  [[nodiscard]] bool is_any() const;
  void make_loopback();
  void set_port(std::uint16_t number);
  /// Without the port.
  [[nodiscard]] std::string text() const;
};

}  // namespace ibtwin::host::cm
