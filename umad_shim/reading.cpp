#include "reading.hpp"

#include <linux/futex.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "buffers.hpp"
#include "trust.hpp"

namespace shim {
namespace {

using protocol::Delivery;
using protocol::Opcode;
using protocol::precedes;

/// The next parcel is likely to be in this core's cache, and the server's count is not.
bool has_message(const Link& link) {
  const std::uint32_t place = link->parcels_start;
  return (link->uses_parcels != 0 && link->parcels[place].seal == place + 1) ||
         precedes(link->read, link->readable);
}

void ask_for_parcels(const Link& link) {
  if (link->wants_parcels == 0 && link->needs_socket == 0) link->wants_parcels = 1;
}

/// Leaves all but the plain case to the socket.
long take_parcel(const Link& link, void* buffer, std::size_t room) {
  std::uint32_t place = link->parcels_start;
  const protocol::Parcel& parcel = link->parcels[place];
  if (link->uses_parcels == 0 || parcel.seal != place + 1) return nothing_yet;
  const std::uint32_t sequence = link->read;
  const std::uint32_t size = parcel.size;
  if (parcel.sequence != sequence || size > std::min(room, parcel.bytes.size()) ||
      !can_overwrite(buffer, size, term_of_trust(link))) {
    return nothing_yet;
  }
  std::memcpy(buffer, parcel.bytes.data(), size);
  if (!link->parcels_start.compare_exchange_strong(place, place + 1)) return nothing_yet;
  link->read.store(sequence + 1, std::memory_order_release);
  protocol::prefetch(link->parcels[place + 1]);
  return size;
}

/// Copies the start of the first message, and leaves it where it is.
long copy_message(int fd, const Delivery& delivery, void* buffer, std::size_t size) {
  const bool is_attached = delivery.size > protocol::max_inline && size == delivery.size;
  Delivery skipped;
  std::array<iovec, 2> parts{{{&skipped, sizeof skipped}, {buffer, is_attached ? 0 : size}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  protocol::Attachment attachment;
  if (is_attached) attachment.lend_to(message);
  const long result = sys(SYS_recvmsg, fd, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (result < 0 || !is_attached) return result;
  const Owned memfd(attachment.received(message));
  if (!memfd) return -ENOMEM;
  return sys(SYS_pread64, *memfd, buffer, size, 0L) == static_cast<long>(size) ? 0 : -EFAULT;
}

/// Looks before it takes, since a message that cannot be read must stay.
long take_any_packet(const Link& link, void* buffer, std::size_t room) {
  constexpr std::uint32_t low_water = 16;
  Delivery delivery;
  const long peeked = sys(SYS_recvfrom, link.fd(), &delivery, sizeof delivery,
                          MSG_PEEK | MSG_DONTWAIT, nullptr, nullptr);
  if (peeked != sizeof delivery) return peeked == -EAGAIN ? nothing_yet : -EIO;

  const std::size_t first_segment = link->header_size + protocol::mad_size;
  const bool fits = room >= delivery.size;
  if (!fits) {
    const protocol::ShortRead attempt{.message = delivery,
                                      .room = static_cast<std::uint32_t>(room)};
    link.call(Opcode::short_read, &attempt, sizeof attempt);
  }
  if (!fits && room < first_segment) return -EINVAL;
  const long copied =
      copy_message(link.fd(), delivery, buffer, fits ? delivery.size : first_segment);
  if (copied < 0) return copied;
  if (!fits) return -ENOSPC;

  // Before the socket runs dry, or the file would look empty for a moment.
  if (link->arrived != link->delivered && link->delivered - delivery.sequence <= low_water) {
    link.call(Opcode::refill);
  }
  sys(SYS_recvfrom, link.fd(), nullptr, 0, MSG_DONTWAIT, nullptr, nullptr);
  link->read = delivery.sequence + 1;
  return delivery.size;
}

/// One system call in place of three, where all that is in the socket is known to fit.
long take_short_packet(const Link& link, void* buffer, std::size_t room) {
  const std::uint32_t read = link->read;
  if (!precedes(read, link->readable) || precedes(read, link->short_from) ||
      link->arrived != link->delivered || room < protocol::max_in_ring) {
    return nothing_yet;
  }
  // A timeout report fills only the start of the buffer, and the probe must stay within that.
  const auto start = reinterpret_cast<std::uintptr_t>(buffer);
  constexpr std::uintptr_t smallest_page = 4096;
  if (start % smallest_page + protocol::max_in_ring > smallest_page ||
      !can_overwrite(buffer, 1, 0)) {
    return nothing_yet;
  }
  Delivery delivery;
  std::array<iovec, 2> parts{{{&delivery, sizeof delivery}, {buffer, protocol::max_in_ring}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (sys(SYS_recvmsg, link.fd(), &message, MSG_DONTWAIT) <= 0) return nothing_yet;
  link->read = delivery.sequence + 1;
  return delivery.size;
}

/// With the reader's lock held. What is in the socket is older than what is in the ring.
long take_oldest(const Link& link, void* buffer, std::size_t room) {
  long result = take_parcel(link, buffer, room);
  if (result == nothing_yet) result = take_short_packet(link, buffer, room);
  if (result != nothing_yet) return result;
  const std::uint32_t readable = link->readable;
  result = take_any_packet(link, buffer, room);
  if (result != nothing_yet || !precedes(link->read, readable)) return result;
  // It is a parcel that cannot be read, or one that the server is moving.
  link.call(Opcode::refill);
  result = take_any_packet(link, buffer, room);
  // Or a reader died between taking and counting it.
  if (result == nothing_yet) link->read = readable;
  return result;
}

/// Sleeps until the server has a message or stops attending the file, which takes it a millisecond
/// or two. A futex wakes for a third of what a packet on the socket costs.
Readiness doze(const Link& link, std::int64_t& patience) {
  // Only a server that has been stopped or killed lets it come to this.
  constexpr std::int64_t longest = 20'000'000;
  link->is_dozing = 1;
  if (has_message(link)) return Readiness::readable;
  if (link->attended_until == 0 || link->wants_parcels == 0) return Readiness::ask_kernel;
  const KeptErrno kept;
  const std::int64_t start = nanoseconds();
  const timespec limit{.tv_sec = 0, .tv_nsec = std::min(patience, longest)};
  const bool is_woken = syscall(SYS_futex, &link->is_dozing, FUTEX_WAIT, 1, &limit) == 0;
  if (has_message(link)) return Readiness::readable;
  if (!is_woken && errno == EINTR) return Readiness::interrupted;
  patience = std::max<std::int64_t>(0, patience - (nanoseconds() - start));
  return Readiness::ask_kernel;
}

}  // namespace

bool spin_for_message(const Link& link) {
  ask_for_parcels(link);
  if (!has_message(link)) {
    protocol::store_if_new(link->has_reading_thread, link->ringer != pthread_self() ? 1 : 0);
    const std::uint32_t submitted = link->submitted;
    link.spin_until([&] { return has_message(link) || !precedes(link->settled, submitted); });
    if (!has_message(link)) return false;
  }
  protocol::prefetch(link->parcels[link->parcels_start]);
  return true;
}

long take_message(const Link& link, void* buffer, std::size_t room) {
  if (link.has_lost_server()) return -ENODEV;
  if (link->reads_may_fail != 0) {
    if (const int error = link.call(Opcode::check_read).error) return -error;
  }
  if (link.is_attended() && !has_message(link)) spin_for_message(link);
  // Fails only in a signal handler that has interrupted this thread's own read.
  if (take(link->reader) != 0) return -EINTR;
  const long result = take_oldest(link, buffer, room);
  pthread_mutex_unlock(&link->reader);
  return result;
}

Readiness await_on_ring(const Link& link, std::int64_t& patience) {
  if (spin_for_message(link)) return Readiness::readable;
  return patience > 0 ? doze(link, patience) : Readiness::ask_kernel;
}

Readiness await_message(const Link& link, std::int64_t& patience) {
  if (link.is_attended()) {
    const Readiness readiness = await_on_ring(link, patience);
    if (readiness != Readiness::ask_kernel) return readiness;
  }
  if (has_message(link) && !link.has_lost_server()) return Readiness::readable;
  use_socket(link);
  return Readiness::ask_kernel;
}

void use_socket(const Link& link) {
  if (link->wants_parcels != 0) link->wants_parcels = 0;
  // The server sees to a parcel that comes later.
  if (link->uses_parcels != 0 && has_message(link)) link.call(Opcode::refill);
}

}  // namespace shim
