#include "interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>
// clang-format off
#include <linux/if_link.h>
// clang-format on

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "buffers.hpp"

namespace shim {
namespace {

void put_ipv4_address(void* place, std::uint32_t address) {
  const sockaddr_in ours{.sin_family = AF_INET, .sin_addr = {htonl(address)}};
  std::memcpy(place, &ours, sizeof ours);
}

/// libc's own sockaddr_ll has room for only eight bytes of address, and getifaddrs gives this.
struct LongLinkAddress {
  unsigned short family = AF_PACKET;
  unsigned short protocol = 0;
  int index = 0;
  unsigned short type = 0;
  unsigned char packet_type = 0;
  unsigned char size = 0;
  std::array<std::uint8_t, 24> bytes{};
};

/// An entry of getifaddrs' list, with all that it points to. The list is one block, as libc's is,
/// so that libc's freeifaddrs frees it.
struct AddressEntry {
  ifaddrs head;
  std::array<sockaddr_storage, 3> addresses;
  std::array<char, IFNAMSIZ> name;
  rtnl_link_stats statistics;

  void begin(const char* interface, unsigned flags) {
    std::strncpy(name.data(), interface, name.size() - 1);
    head = {.ifa_next = &this[1].head, .ifa_name = name.data(), .ifa_flags = flags};
  }

  sockaddr* keep(unsigned place, const void* address, std::size_t size) {
    return static_cast<sockaddr*>(std::memcpy(&addresses[place], address, size));
  }

  sockaddr* keep(unsigned place, const sockaddr* address) {
    if (address == nullptr) return nullptr;
    return keep(place, address,
                address->sa_family == AF_PACKET  ? sizeof(LongLinkAddress)
                : address->sa_family == AF_INET6 ? sizeof(sockaddr_in6)
                                                 : sizeof(sockaddr));
  }

  void copy(const ifaddrs& real) {
    begin(real.ifa_name, real.ifa_flags);
    head.ifa_addr = keep(0, real.ifa_addr);
    head.ifa_netmask = keep(1, real.ifa_netmask);
    head.ifa_broadaddr = keep(2, real.ifa_broadaddr);
    if (real.ifa_data != nullptr)
      head.ifa_data = std::memcpy(&statistics, real.ifa_data, sizeof statistics);
  }

  void show_link(const Interface& interface) {
    begin(interface.name.data(), flags_of(interface));
    LongLinkAddress link{.index = static_cast<int>(interface.index),
                         .type = link_type_of(interface),
                         .size = interface.link_address_size};
    std::ranges::copy(interface.link_address, link.bytes.begin());
    head.ifa_addr = keep(0, &link, sizeof link);
    std::ranges::copy(interface.link_broadcast, link.bytes.begin());
    head.ifa_broadaddr = keep(2, &link, sizeof link);
    head.ifa_data = &statistics;
  }

  void show_address(const Interface& interface) {
    begin(interface.name.data(), flags_of(interface));
    const auto ipv4 = [&](unsigned place, std::uint32_t address) {
      put_ipv4_address(&addresses[place], address);
      return reinterpret_cast<sockaddr*>(&addresses[place]);
    };
    head.ifa_addr = ipv4(0, interface.address);
    head.ifa_netmask = ipv4(1, netmask_of(interface));
    head.ifa_broadaddr = ipv4(2, interface.address | ~netmask_of(interface));
  }
};

/// Null if there is no memory.
ifaddrs* with_interfaces(const ifaddrs* real, std::span<const Interface> ours) {
  std::size_t count = 2 * ours.size();
  for (const ifaddrs* entry = real; entry != nullptr; entry = entry->ifa_next) ++count;
  auto* const first = static_cast<AddressEntry*>(std::calloc(count, sizeof(AddressEntry)));
  if (first == nullptr) return nullptr;
  AddressEntry* next = first;
  for (const ifaddrs* entry = real; entry != nullptr; entry = entry->ifa_next) next++->copy(*entry);
  for (const Interface& interface : ours) {
    next++->show_link(interface);
    if (interface.address != 0) next++->show_address(interface);
  }
  next[-1].head.ifa_next = nullptr;
  return &first->head;
}

long give_address_part(ifreq& request, const Interface& interface, std::uint32_t value) {
  if (interface.address == 0) return -EADDRNOTAVAIL;
  put_ipv4_address(&request.ifr_addr, value);
  return 0;
}

}  // namespace

Interfaces::Interfaces() {
  const KeptErrno kept;
  if (find_home(Quiet::yes) == nullptr || has_server_ended()) return;
  const Owned socket = start(protocol::Opcode::interfaces, nullptr, 0);
  constexpr std::size_t room = protocol::max_interfaces * sizeof(Interface);
  list_ = socket ? static_cast<Interface*>(std::malloc(room)) : nullptr;
  if (list_ == nullptr) return;
  const long size = receive_reply(*socket, {reinterpret_cast<char*>(list_), room});
  count_ = static_cast<std::size_t>(std::max(size, 0L)) / sizeof(Interface);
}

Interfaces::~Interfaces() { std::free(list_); }

const Interface* Interfaces::named(const char* name) const {
  for (const Interface& interface : all()) {
    if (std::strncmp(interface.name.data(), name, IFNAMSIZ) == 0) return &interface;
  }
  return nullptr;
}

const Interface* Interfaces::numbered(unsigned index) const {
  for (const Interface& interface : all()) {
    if (interface.index == index) return &interface;
  }
  return nullptr;
}

unsigned flags_of(const Interface& interface) {
  constexpr unsigned lower_up = 0x1'0000;
  return IFF_UP | IFF_BROADCAST | IFF_MULTICAST |
         (interface.has_carrier != 0 ? IFF_RUNNING | lower_up : 0);
}

unsigned short link_type_of(const Interface& interface) {
  return interface.is_infiniband != 0 ? ARPHRD_INFINIBAND : ARPHRD_ETHER;
}

long list_interface_addresses(int fd, void* argument) {
  ifconf wanted{};
  if (!copy_from_user(&wanted, argument, sizeof wanted)) return -EFAULT;
  if (const long result = sys(SYS_ioctl, fd, SIOCGIFCONF, argument); result < 0) return result;
  constexpr int entry_size = sizeof(ifreq);
  int& size = static_cast<ifconf*>(argument)->ifc_len;
  const Interfaces ours;
  for (const Interface& interface : ours.all()) {
    // Without a buffer the caller asks only for the size.
    const bool has_buffer = wanted.ifc_buf != nullptr;
    if (interface.address == 0 || (has_buffer && size + entry_size > wanted.ifc_len)) continue;
    ifreq entry{};
    std::ranges::copy(interface.name, entry.ifr_name);
    put_ipv4_address(&entry.ifr_addr, interface.address);
    if (has_buffer && !copy_to_user(wanted.ifc_buf + size, &entry, sizeof entry)) return -EFAULT;
    size += entry_size;
  }
  return 0;
}

long control_interface(unsigned request, void* argument) {
  if (request < SIOCGIFNAME || request > SIOCGIFTXQLEN) return -ENODEV;
  // The kernel has just read it.
  ifreq& about = *static_cast<ifreq*>(argument);
  const Interfaces ours;
  const Interface* found =
      request == SIOCGIFNAME ? ours.numbered(about.ifr_ifindex) : ours.named(about.ifr_name);
  if (found == nullptr) return -ENODEV;
  switch (request) {
    case SIOCGIFNAME: std::ranges::copy(found->name, about.ifr_name); return 0;
    case SIOCGIFINDEX: about.ifr_ifindex = static_cast<int>(found->index); return 0;
    case SIOCGIFFLAGS: about.ifr_flags = static_cast<short>(flags_of(*found)); return 0;
    case SIOCGIFMTU: about.ifr_mtu = static_cast<int>(found->mtu); return 0;
    case SIOCGIFMETRIC: about.ifr_metric = 0; return 0;
    case SIOCGIFTXQLEN: about.ifr_qlen = transmit_queue_length; return 0;
    case SIOCGIFADDR: return give_address_part(about, *found, found->address);
    case SIOCGIFNETMASK: return give_address_part(about, *found, netmask_of(*found));
    case SIOCGIFBRDADDR:
      return give_address_part(about, *found, found->address | ~netmask_of(*found));
    case SIOCGIFHWADDR:
      about.ifr_hwaddr.sa_family = link_type_of(*found);
      std::memcpy(about.ifr_hwaddr.sa_data, found->link_address.data(), sizeof(sockaddr::sa_data));
      return 0;
    default: return -EOPNOTSUPP;
  }
}

}  // namespace shim

using shim::Interface;
using shim::Interfaces;

IBTWIN_EXPORT int getifaddrs(ifaddrs** list) noexcept {
  if (IBTWIN_NEXT(getifaddrs)(list) != 0) return -1;
  const Interfaces ours;
  if (ours.all().empty()) return 0;
  ifaddrs* all = shim::with_interfaces(*list, ours.all());
  freeifaddrs(std::exchange(*list, all));
  return all != nullptr ? 0 : shim::fail(ENOMEM);
}

IBTWIN_EXPORT unsigned if_nametoindex(const char* name) noexcept {
  if (const unsigned real = IBTWIN_NEXT(if_nametoindex)(name)) return real;
  const Interfaces ours;
  const Interface* found = ours.named(name);
  return found != nullptr ? found->index : 0;
}

IBTWIN_EXPORT char* if_indextoname(unsigned index, char name[IF_NAMESIZE]) noexcept {
  if (char* real = IBTWIN_NEXT(if_indextoname)(index, name)) return real;
  const Interfaces ours;
  const Interface* found = ours.numbered(index);
  return found != nullptr ? std::strncpy(name, found->name.data(), IF_NAMESIZE) : nullptr;
}

// libc's if_freenameindex frees each name, and then the array.
IBTWIN_EXPORT struct if_nameindex* if_nameindex() noexcept {
  using Entry = struct if_nameindex;
  Entry* real = IBTWIN_NEXT(if_nameindex)();
  const Interfaces ours;
  if (real == nullptr || ours.all().empty()) return real;
  std::size_t count = 0;
  while (real[count].if_index != 0) ++count;
  auto* all =
      static_cast<Entry*>(std::realloc(real, (count + ours.all().size() + 1) * sizeof *real));
  if (all == nullptr) return real;
  for (const Interface& interface : ours.all()) {
    if (char* name = strdup(interface.name.data())) all[count++] = {interface.index, name};
  }
  all[count] = {};
  return all;
}
