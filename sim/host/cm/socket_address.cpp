#include "sim/host/cm/socket_address.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <cstring>

namespace ibtwin::host::cm {
namespace {

constexpr wire::Field<std::uint64_t> upper_half{.bit = 0, .width = 64};
constexpr wire::Field<std::uint64_t> lower_half{.bit = 64, .width = 64};
constexpr wire::Field<IpAddress> ipv4_part{.bit = 96, .width = 32};
constexpr std::uint64_t port_bits = 0xffff;

/// librdmacm's struct sockaddr_ib, with all but the family in network order.
struct IbSocketAddress {
  sa_family_t family;
  std::uint16_t p_key;
  std::uint32_t flow_information;
  AddressBytes gid;
  std::uint64_t service_id;
  std::uint64_t service_mask;
  std::uint64_t scope;
};

template <class Structure>
Structure stored_as(const __kernel_sockaddr_storage& storage) {
  Structure structure{};
  std::memcpy(static_cast<void*>(&structure), &storage, sizeof structure);
  return structure;
}

template <class Structure>
std::uint16_t store_in(__kernel_sockaddr_storage& storage, const Structure& structure) {
  std::memcpy(&storage, &structure, sizeof structure);
  return sizeof structure;
}

}  // namespace

AddressBytes to_bytes(const Gid& gid) {
  AddressBytes bytes;
  bytes.set(upper_half, gid.prefix);
  bytes.set(lower_half, raw(gid.guid));
  return bytes;
}

Gid to_gid(const AddressBytes& bytes) {
  return {.prefix = bytes.get(upper_half), .guid = Guid{bytes.get(lower_half)}};
}

SocketAddress SocketAddress::of(IpAddress address, std::uint16_t port) {
  SocketAddress made{.family = AF_INET, .port = port};
  made.bytes.set(ipv4_part, address);
  return made;
}

SocketAddress SocketAddress::of(const Gid& gid, PKey p_key, std::uint64_t service_id) {
  return {.family = AF_IB,
          .bytes = to_bytes(gid),
          .port = static_cast<std::uint16_t>(service_id),
          .p_key = p_key,
          .service_id = service_id,
          .service_mask = UINT64_MAX};
}

std::optional<SocketAddress> SocketAddress::read(const __kernel_sockaddr_storage& from,
                                                 std::size_t size) {
  if (from.ss_family == AF_INET && size == sizeof(sockaddr_in)) {
    const auto given = stored_as<sockaddr_in>(from);
    return of(IpAddress{be32toh(given.sin_addr.s_addr)}, be16toh(given.sin_port));
  }
  if (from.ss_family == AF_INET6 && size == sizeof(sockaddr_in6)) {
    const auto given = stored_as<sockaddr_in6>(from);
    return SocketAddress{.family = AF_INET6,
                         .bytes = AddressBytes::from(given.sin6_addr.s6_addr),
                         .port = be16toh(given.sin6_port),
                         .flow_information = be32toh(given.sin6_flowinfo)};
  }
  if (from.ss_family != AF_IB || size != sizeof(IbSocketAddress)) return std::nullopt;
  const auto given = stored_as<IbSocketAddress>(from);
  const std::uint64_t id = be64toh(given.service_id);
  const std::uint64_t mask = be64toh(given.service_mask);
  return SocketAddress{.family = AF_IB,
                       .bytes = given.gid,
                       .port = static_cast<std::uint16_t>(id & mask),
                       .flow_information = be32toh(given.flow_information),
                       .p_key = PKey{be16toh(given.p_key)},
                       .service_id = id,
                       .service_mask = mask};
}

std::uint16_t SocketAddress::write(__kernel_sockaddr_storage& into) const {
  if (family == AF_INET) {
    return store_in(into, sockaddr_in{.sin_family = family,
                                      .sin_port = htobe16(port),
                                      .sin_addr = {htobe32(raw(ip()))}});
  }
  if (family == AF_INET6) {
    sockaddr_in6 address{.sin6_family = family,
                         .sin6_port = htobe16(port),
                         .sin6_flowinfo = htobe32(flow_information)};
    std::ranges::copy(bytes.bytes, address.sin6_addr.s6_addr);
    return store_in(into, address);
  }
  if (family != AF_IB) return 0;
  return store_in(into, IbSocketAddress{.family = family,
                                        .p_key = htobe16(raw(p_key)),
                                        .flow_information = htobe32(flow_information),
                                        .gid = bytes,
                                        .service_id = htobe64(service_id),
                                        .service_mask = htobe64(service_mask),
                                        .scope = 0});
}

IpAddress SocketAddress::ip() const { return bytes.get(ipv4_part); }

bool SocketAddress::is_any() const {
  if (family != AF_INET) return bytes.get(upper_half) == 0 && bytes.get(lower_half) <= 1;
  return is_zero() || (raw(ip()) >> 24U == IN_LOOPBACKNET && !is_in_fabric_network(ip()));
}

void SocketAddress::make_loopback() {
  bytes = {};
  bytes.set(lower_half, family == AF_INET ? INADDR_LOOPBACK : 1);
}

void SocketAddress::set_port(std::uint16_t number) {
  port = number;
  if (family != AF_IB) return;
  service_id = (service_id & service_mask & ~port_bits) | number;
  service_mask = UINT64_MAX;
}

std::string SocketAddress::text() const {
  if (family == AF_INET) return text_of(ip());
  std::array<char, INET6_ADDRSTRLEN> letters{};
  return inet_ntop(AF_INET6, bytes.bytes.data(), letters.data(), letters.size());
}

}  // namespace ibtwin::host::cm
