#include "route_netlink.hpp"

#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "channel.hpp"
#include "interfaces.hpp"

namespace shim {
namespace {

/// Longer than any of our answers, and than the requests that they are for.
using RouteBytes = std::array<std::uint8_t, 256>;

constexpr std::size_t padded(std::size_t size) { return (size + 3) & ~std::size_t{3}; }

/// What lies beyond the bytes reads as zeros.
template <class T>
T front_of(Bytes bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

class RouteMessage {
 public:
  RouteMessage() = default;
  /// `end` is the kernel's last message, which has the right sequence number and port.
  template <class Body>
  RouteMessage(const nlmsghdr& end, std::uint16_t type, bool is_part, const Body& body)
      : header_{.nlmsg_len = sizeof header_,
                .nlmsg_type = type,
                .nlmsg_flags = static_cast<std::uint16_t>(is_part ? NLM_F_MULTI : 0),
                .nlmsg_seq = end.nlmsg_seq,
                .nlmsg_pid = end.nlmsg_pid} {
    append(&body, sizeof body);
  }

  RouteMessage& add(std::uint16_t type, const void* value, std::size_t size) {
    const rtattr attribute{.rta_len = static_cast<std::uint16_t>(sizeof(rtattr) + size),
                           .rta_type = type};
    append(&attribute, sizeof attribute);
    append(value, size);
    return *this;
  }
  template <class Number>
  RouteMessage& number(std::uint16_t type, std::type_identity_t<Number> value) {
    return add(type, &value, sizeof value);
  }
  RouteMessage& text(std::uint16_t type, const char* value) {
    return add(type, value, std::strlen(value) + 1);
  }

  [[nodiscard]] Bytes bytes() const { return Bytes(bytes_).first(header_.nlmsg_len); }

 private:
  void append(const void* value, std::size_t size) {
    std::memcpy(&bytes_[header_.nlmsg_len], value, size);
    header_.nlmsg_len += padded(size);
    std::memcpy(bytes_.data(), &header_, sizeof header_);
  }

  nlmsghdr header_{};
  RouteBytes bytes_{};
};

/// A request whose answer has not been read to its end. A socket has one at a time.
struct RouteRequest {
  nlmsghdr header{};
  std::uint8_t family = AF_UNSPEC;
  /// The one interface that it asks about, if it does.
  unsigned index = 0;
  std::array<char, 16> name{};
  /// How many of our messages the program has taken.
  std::size_t taken = 0;
  RouteMessage next;
  /// Whether the kernel's error is to go when that one is taken.
  bool replaces_error = false;

  [[nodiscard]] bool is_dump() const { return (header.nlmsg_flags & NLM_F_DUMP) != 0; }
};

struct RouteSlot {
  /// One more than the descriptor, and 0 while it is free.
  std::atomic<int> owner;
  RouteRequest request;
};
constinit std::array<RouteSlot, 64> route_slots{};

RouteSlot& slot_of(int fd) { return route_slots[static_cast<unsigned>(fd) % route_slots.size()]; }

bool is_route_socket(int fd) {
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return value;
  };
  return option(SO_DOMAIN) == AF_NETLINK && option(SO_PROTOCOL) == NETLINK_ROUTE;
}

/// False if it asks only for links of a kind that ours are not.
bool read_link_request(RouteRequest& request, Bytes body) {
  const auto link = front_of<ifinfomsg>(body);
  request.index = link.ifi_index;
  Bytes rest = body.subspan(std::min(body.size(), sizeof link));
  for (auto each = front_of<rtattr>(rest);
       each.rta_len >= sizeof each && each.rta_len <= rest.size(); each = front_of<rtattr>(rest)) {
    const unsigned type = each.rta_type & NLA_TYPE_MASK;
    if (type == IFLA_MASTER || type == IFLA_LINKINFO) return false;
    if (type == IFLA_IFNAME || type == IFLA_ALT_IFNAME)
      request.name =
          front_of<decltype(request.name)>(rest.first(each.rta_len).subspan(sizeof each));
    rest = rest.subspan(std::min(rest.size(), padded(each.rta_len)));
  }
  return link.ifi_family != AF_BRIDGE;
}

RouteMessage link_message(const nlmsghdr& end, bool is_part, const Interface& interface) {
  // RFC 2863's states.
  constexpr std::uint8_t down = 2;
  constexpr std::uint8_t up = 6;
  const ifinfomsg link{.ifi_type = link_type_of(interface),
                       .ifi_index = static_cast<int>(interface.index),
                       .ifi_flags = flags_of(interface)};
  return RouteMessage(end, RTM_NEWLINK, is_part, link)
      .text(IFLA_IFNAME, interface.name.data())
      .number<int>(IFLA_TXQLEN, transmit_queue_length)
      .number<std::uint8_t>(IFLA_OPERSTATE, interface.has_carrier != 0 ? up : down)
      .number<std::uint8_t>(IFLA_LINKMODE, 0)
      .number<std::uint32_t>(IFLA_MTU, interface.mtu)
      .number<std::uint32_t>(IFLA_GROUP, 0)
      .number<std::uint8_t>(IFLA_CARRIER, interface.has_carrier)
      .text(IFLA_QDISC, "mq")
      .add(IFLA_ADDRESS, interface.link_address.data(), interface.link_address_size)
      .add(IFLA_BROADCAST, interface.link_broadcast.data(), interface.link_address_size);
}

RouteMessage address_message(const nlmsghdr& end, const Interface& interface) {
  const ifaddrmsg address{.ifa_family = AF_INET,
                          .ifa_prefixlen = interface.prefix_length,
                          .ifa_flags = IFA_F_PERMANENT,
                          .ifa_scope = RT_SCOPE_UNIVERSE,
                          .ifa_index = interface.index};
  return RouteMessage(end, RTM_NEWADDR, true, address)
      .number<std::uint32_t>(IFA_ADDRESS, htonl(interface.address))
      .number<std::uint32_t>(IFA_LOCAL, htonl(interface.address))
      .number<std::uint32_t>(IFA_BROADCAST, htonl(interface.address | ~netmask_of(interface)))
      .text(IFA_LABEL, interface.name.data())
      .number<ifa_cacheinfo>(IFA_CACHEINFO, {.ifa_prefered = UINT32_MAX, .ifa_valid = UINT32_MAX});
}

/// The last message of the kernel's answer.
struct RouteEnd {
  nlmsghdr header;
  int error;
};

/// Empty unless the kernel's next datagram has it.
std::optional<RouteEnd> peek_at_end(int fd, std::uint32_t sequence) {
  constexpr int flags = MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT;
  // The kernel makes later datagrams as long as the longest buffer that it has been offered.
  const long size = sys(SYS_recvfrom, fd, nullptr, 0L, flags, nullptr, nullptr);
  auto* copy = size > 0 ? static_cast<std::uint8_t*>(std::malloc(size)) : nullptr;
  if (copy == nullptr) return std::nullopt;
  const long got = sys(SYS_recvfrom, fd, copy, size, flags, nullptr, nullptr);
  std::optional<RouteEnd> found;
  for (Bytes rest(copy, std::clamp(got, 0L, size)); !found && rest.size() >= sizeof(nlmsghdr);) {
    const auto each = front_of<RouteEnd>(rest);
    const bool is_end =
        each.header.nlmsg_type == NLMSG_DONE || each.header.nlmsg_type == NLMSG_ERROR;
    if (is_end && each.header.nlmsg_seq == sequence) found = each;
    rest = rest.subspan(std::clamp(padded(each.header.nlmsg_len), sizeof(nlmsghdr), rest.size()));
  }
  std::free(copy);
  return found;
}

/// Our next message, unless the kernel's end is next.
bool prepare_answer(RouteRequest& request, const RouteEnd& end) {
  const Interfaces ours;
  const Interface* named =
      request.index != 0 ? ours.numbered(request.index) : ours.named(request.name.data());
  const bool is_for_one = end.error == -ENODEV && named != nullptr;
  // Unless a socket has asked for strict checking, the kernel dumps all whatever the index.
  const bool is_for_all =
      end.error == 0 && request.is_dump() && (request.index == 0 || named != nullptr);
  if (!is_for_one && !is_for_all) return false;

  const bool wants_links = request.header.nlmsg_type == RTM_GETLINK;
  const bool has_own_end = request.is_dump() || (request.header.nlmsg_flags & NLM_F_ACK) != 0;
  std::size_t place = 0;
  for (const Interface& interface : is_for_one ? std::span(named, 1) : ours.all()) {
    const bool has_address =
        interface.address != 0 && (request.family == AF_UNSPEC || request.family == AF_INET);
    if ((!wants_links && !has_address) || place++ != request.taken) continue;
    request.next = wants_links ? link_message(end.header, request.is_dump(), interface)
                               : address_message(end.header, interface);
    request.replaces_error = !has_own_end;
    return true;
  }
  if (!is_for_one) return false;
  request.next = request.is_dump() ? RouteMessage(end.header, NLMSG_DONE, true, 0)
                                   : RouteMessage(end.header, NLMSG_ERROR, false,
                                                  nlmsgerr{.error = 0, .msg = request.header});
  request.replaces_error = true;
  return true;
}

}  // namespace

void note_route_request(int fd, std::span<const iovec> parts, std::size_t size) {
  // `ip` sends a buffer of a kibibyte, and most of that is zeros.
  constexpr std::size_t longest = 4096;
  if (size <= sizeof(nlmsghdr) || size > longest || parts[0].iov_len < sizeof(nlmsghdr)) return;
  nlmsghdr header;
  std::memcpy(&header, parts[0].iov_base, sizeof header);
  if ((header.nlmsg_type != RTM_GETLINK && header.nlmsg_type != RTM_GETADDR) ||
      header.nlmsg_len <= sizeof header || header.nlmsg_len > size || !is_route_socket(fd)) {
    return;
  }
  RouteBytes bytes{};
  std::size_t filled = 0;
  for (const iovec& part : parts) {
    const std::size_t count = std::min(part.iov_len, bytes.size() - filled);
    std::copy_n(static_cast<const std::uint8_t*>(part.iov_base), count, bytes.data() + filled);
    filled += count;
  }
  const Bytes body =
      Bytes(bytes).first(std::min<std::size_t>(filled, header.nlmsg_len)).subspan(sizeof header);
  RouteRequest request{.header = header, .family = body[0]};
  if (header.nlmsg_type == RTM_GETADDR) request.index = front_of<ifaddrmsg>(body).ifa_index;
  if (header.nlmsg_type == RTM_GETLINK && !read_link_request(request, body)) return;

  RouteSlot& slot = slot_of(fd);
  slot.request = request;
  slot.owner = fd + 1;
}

bool has_route_answer(int fd) {
  RouteSlot& slot = slot_of(fd);
  if (slot.owner.load(std::memory_order_relaxed) != fd + 1 || fd < 0) return false;
  const KeptErrno kept;
  // The program may have closed the socket without reading all.
  if (is_route_socket(fd)) {
    const auto end = peek_at_end(fd, slot.request.header.nlmsg_seq);
    if (!end) return false;
    if (prepare_answer(slot.request, *end)) return true;
  }
  slot.owner = 0;
  return false;
}

long take_route_answer(int fd, std::span<std::uint8_t> into, int flags) {
  RouteSlot& slot = slot_of(fd);
  const Bytes answer = slot.request.next.bytes();
  std::ranges::copy(answer, into.begin());
  if ((flags & MSG_PEEK) != 0) return std::ssize(answer);
  ++slot.request.taken;
  if (slot.request.replaces_error) {
    sys(SYS_recvfrom, fd, nullptr, 0L, MSG_DONTWAIT, nullptr, nullptr);
    slot.owner = 0;
  }
  return std::ssize(answer);
}

}  // namespace shim
