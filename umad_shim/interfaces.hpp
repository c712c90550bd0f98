// The network interfaces of a simulated host, which appear after the machine's own.
#pragma once

#include <span>

#include "simulator.hpp"

namespace shim {

using protocol::Interface;

/// As they are now. There are none without a simulator.
class Interfaces {
 public:
  Interfaces();
  Interfaces(const Interfaces&) = delete;
  Interfaces& operator=(const Interfaces&) = delete;
  ~Interfaces();

  [[nodiscard]] std::span<const Interface> all() const { return {list_, count_}; }
  // Null if there is none.
  [[nodiscard]] const Interface* named(const char* name) const;
  [[nodiscard]] const Interface* numbered(unsigned index) const;

 private:
  Interface* list_ = nullptr;
  std::size_t count_ = 0;
};

/// IFF_UP and its kin.
unsigned flags_of(const Interface& interface);
/// ARPHRD_INFINIBAND or ARPHRD_ETHER.
unsigned short link_type_of(const Interface& interface);
/// In host order.
inline std::uint32_t netmask_of(const Interface& interface) {
  return ~(UINT32_MAX >> interface.prefix_length);
}
inline constexpr int transmit_queue_length = 256;

// These give 0 or a negated errno.

/// For an ioctl to which the kernel has said ENODEV.
long control_interface(unsigned request, void* argument);
/// SIOCGIFCONF.
long list_interface_addresses(int fd, void* argument);

}  // namespace shim
