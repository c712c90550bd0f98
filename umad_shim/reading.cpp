#include "reading.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "buffers.hpp"

namespace shim {
namespace {

using protocol::Opcode;
using protocol::Unread;

bool has_message(const Link& link) { return link->unread.load().any(); }

bool has_posted_writes(const Link& link) { return link->writes_done != link->writes_posted; }

bool receive_wakeup(const Link& link, int flags) {
  char byte = 0;
  return sys(SYS_recvfrom, link.fd(), &byte, 1L, flags | MSG_DONTWAIT, nullptr, nullptr) > 0;
}

/// With the reader's lock held. While messages are unread two wakeups stay, since the newer of them
/// may not have reached the socket yet.
void remove_wakeups(const Link& link) {
  for (Unread unread = link->unread; unread.wakeups > (unread.any() ? 2 : 0);) {
    if (!receive_wakeup(link, 0)) {
      // It is still on its way, or a reader died between taking and counting it.
      link.call({.opcode = Opcode::sync});
      receive_wakeup(link, 0);
    }
    unread = protocol::update(link->unread, [](Unread& next) { --next.wakeups; });
  }
}

long copy_through_memfd(const Link& link, void* buffer, std::size_t size) {
  const Owned memfd(sys(SYS_memfd_create, "ibtwin-read", MFD_CLOEXEC));
  if (!memfd) return -ENOMEM;
  if (const int error = link.call({.opcode = Opcode::peek, .attached = *memfd}).error)
    return -error;
  return sys(SYS_pread64, *memfd, buffer, size, 0L) == static_cast<long>(size) ? 0 : -EFAULT;
}

/// Does to the buffer what Linux's read does. `start` has the first bytes of the oldest message.
long copy_message(const Link& link, Bytes start, std::uint32_t size, void* buffer,
                  std::size_t room) {
  const auto [to_copy, error] = ibtwin::host::read_outcome(link->state.limits, size, room);
  if (error != 0) {
    link.call({.opcode = Opcode::short_read,
               .number = static_cast<std::uint32_t>(room),
               .payload = {reinterpret_cast<const std::uint8_t*>(&size), sizeof size}});
  }
  if (to_copy > start.size()) {
    if (const long result = copy_through_memfd(link, buffer, to_copy); result < 0) return result;
  } else if (to_copy > 0 && !copy_to_user(buffer, start.data(), to_copy)) {
    return -EFAULT;
  }
  return error != 0 ? -error : long{size};
}

long take_from_ring(const Link& link, void* buffer, std::size_t room) {
  const Unread unread = link->unread;
  if (unread.in_ring == 0) return nothing_yet;
  const protocol::Slot& slot = link->messages[unread.first];
  const long result = copy_message(link, slot.bytes, slot.size, buffer, room);
  if (result < 0) return result;
  const Unread left = protocol::update(link->unread, [](Unread& next) {
    --next.in_ring;
    ++next.first;
  });
  if (left.in_ring > 0) link->messages[left.first].prefetch();
  return result;
}

/// It looks before it takes, since a message that cannot be read must stay.
long take_from_server(const Link& link, void* buffer, std::size_t room) {
  std::array<std::uint8_t, protocol::max_reply> start;
  const protocol::Reply peeked = link.call({.opcode = Opcode::peek, .room = start});
  if (peeked.error != 0) return -peeked.error;
  if (peeked.value == 0) return take_from_ring(link, buffer, room);
  const long result = copy_message(link, start, peeked.value, buffer, room);
  if (result < 0) return result;
  const int error = link.call({.opcode = Opcode::pop}).error;
  return error != 0 ? -error : result;
}

}  // namespace

bool spin_for_message(const Link& link) {
  note_waiting_thread();
  link.spin_until([&] { return has_message(link) || !has_posted_writes(link); });
  const Unread unread = link->unread;
  if (unread.in_ring > 0) link->messages[unread.first].prefetch();
  return unread.any();
}

long take_message(const Link& link, void* buffer, std::size_t room) {
  // It fails only in a signal handler that has interrupted this thread's own read.
  if (lock(link->reader) != 0) return -EINTR;
  long result = take_from_ring(link, buffer, room);
  if (result == nothing_yet && has_message(link)) result = take_from_server(link, buffer, room);
  remove_wakeups(link);
  pthread_mutex_unlock(&link->reader);
  return result;
}

long peek_at_message(const Link& link, void* buffer, std::size_t room) {
  // The server refills the ring when it is asked for a message.
  if (link->unread.load().in_ring == 0 && has_message(link)) link.call({.opcode = Opcode::peek});
  const Unread unread = link->unread;
  if (unread.in_ring == 0) return nothing_yet;
  const protocol::Slot& slot = link->messages[unread.first];
  return copy_message(link, slot.bytes, slot.size, buffer, room);
}

void finish_writes(const Link& link) {
  link.spin_until([&] { return !has_posted_writes(link); });
  if (has_posted_writes(link)) link.call({.opcode = Opcode::sync});
}

void update_socket(const Link& link) {
  const Unread unread = link->unread;
  if (unread.any()) {
    if (!receive_wakeup(link, MSG_PEEK)) link.call({.opcode = Opcode::sync});
  } else if (unread.wakeups > 0 && lock(link->reader, pthread_mutex_trylock) == 0) {
    remove_wakeups(link);
    pthread_mutex_unlock(&link->reader);
  }
}

}  // namespace shim
