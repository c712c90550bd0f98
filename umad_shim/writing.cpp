#include "writing.hpp"

#include <sys/mman.h>

#include <cstring>

#include "buffers.hpp"
#include "trust.hpp"

namespace shim {
namespace {

using protocol::Opcode;
using protocol::Reply;
using protocol::store_if_new;
using protocol::Submission;
using Bytes = std::span<const std::uint8_t>;

Reply write_attached(const Link& link, const void* buffer, std::size_t size) {
  const Owned memfd(
      size > protocol::max_write ? -1 : sys(SYS_memfd_create, "ibtwin-write", MFD_CLOEXEC));
  if (!memfd) return {.error = ENOMEM};
  const long written = sys(SYS_write, *memfd, buffer, size);
  if (written < 0 && written != -EFAULT) return {.error = ENOMEM};
  if (written != static_cast<long>(size)) return {.error = EFAULT};
  return link.call(Opcode::write, nullptr, 0, *memfd);
}

/// True if no SMP of this file has had that TID, so that it is no duplicate.
bool claim_tid(const Link& link, std::uint64_t tid) {
  for (std::uint64_t unused = link->unused_tids; unused <= tid;) {
    if (link->unused_tids.compare_exchange_weak(unused, tid + 1)) return true;
  }
  return false;
}

bool is_certain(const Link& link, Bytes bytes) {
  const protocol::Written written(bytes, link->header_size);
  if (!written.is_smp() || !claim_tid(link, written.tid())) return false;
  const std::uint32_t likeness = written.likeness();
  return likeness != 0 && likeness == link->precedent;
}

/// False if the ring is full or in use. Its user may have been stopped, so nobody waits for it.
bool push(const Link& link, Bytes bytes, std::uint32_t slot, std::uint32_t ticket) {
  // Or the server's look at it would cost two trips: one to read it here, and one to change it.
  protocol::prefetch_for_writing(link->submitted);
  if (take(link->writer, pthread_mutex_trylock) != 0) return false;
  const std::uint32_t place = link->submitted;
  if (place - link->known_settled >= protocol::ring_size)
    link->known_settled = link->settled.load();
  const bool has_room = place - link->known_settled < protocol::ring_size;
  if (has_room) {
    Submission& submission = link->submissions[place];
    submission.size.store(static_cast<std::uint32_t>(bytes.size()), std::memory_order_relaxed);
    submission.slot.store(slot, std::memory_order_relaxed);
    submission.ticket.store(ticket, std::memory_order_relaxed);
    std::memcpy(submission.bytes.data(), bytes.data(), bytes.size());
    link->submitted = place + 1;
    protocol::prefetch_for_writing(link->submissions[place + 1]);
  }
  pthread_mutex_unlock(&link->writer);
  return has_room;
}

/// The server asks for a doorbell before it looks for the last time. Were a writer to die between
/// taking that request and ringing, the server would still come back to a file that it attends.
bool must_ring(const Link& link) {
  if (!link.is_attended() || link->attended_until == 0) return true;
  return link->needs_doorbell != 0 && link->needs_doorbell.exchange(0) != 0;
}

long ring(const Link& link) {
  store_if_new(link->client_cpu, sched_getcpu());
  store_if_new(link->ringer, pthread_self());
  return send_frame(link.fd(), {.opcode = Opcode::doorbell}, nullptr, 0);
}

long ring_doorbell(const Link& link) { return must_ring(link) ? ring(link) : 0; }

Reply write_short(const Link& link, Bytes bytes) {
  if (is_certain(link, bytes) && push(link, bytes, Submission::posted, 0)) {
    return {.error = error_of_sending(ring_doorbell(link))};
  }
  const Call call(link);
  if (!call) return {.error = ENOMEM};
  return call.await(push(link, bytes, call.slot(), call.ticket())
                        ? ring_doorbell(link)
                        : call.send(Opcode::write, bytes.data(), bytes.size()));
}

}  // namespace

bool post(const Link& link, const void* buffer, std::size_t size) {
  if (size != link->header_size + protocol::mad_size || size > protocol::max_in_ring ||
      !can_read(buffer, size, term_of_trust(link)))
    return false;
  const Bytes bytes(static_cast<const std::uint8_t*>(buffer), size);
  if (!is_certain(link, bytes) || !push(link, bytes, Submission::posted, 0)) return false;
  if (must_ring(link) && identify(link.fd()).kind == Kind::umad) ring(link);
  return true;
}

Reply submit(const Link& link, const void* buffer, std::size_t size) {
  if (link.error() != 0) return {.error = static_cast<int>(-link.error())};
  if (size > protocol::max_inline) return write_attached(link, buffer, size);
  if (size > protocol::max_in_ring) return link.call(Opcode::write, buffer, size);
  if (!can_read(buffer, size, term_of_trust(link))) return {.error = EFAULT};
  return write_short(link, {static_cast<const std::uint8_t*>(buffer), size});
}

}  // namespace shim
