#include "writing.hpp"

#include <sys/mman.h>

#include "buffers.hpp"

namespace shim {
namespace {

using protocol::Opcode;
using protocol::UmadWrite;

std::size_t header_size(const Link& link) { return link->state.limits.min_read; }

/// True if the agent has sent no request with that TID, so that this one is no duplicate.
bool claim_tid(const Link& link, const UmadWrite& write) {
  std::atomic<std::uint64_t>& first_unused = link->unused_tids[write.agent()];
  const std::uint64_t tid = write.tid();
  for (std::uint64_t unused = first_unused; unused <= tid;) {
    if (first_unused.compare_exchange_weak(unused, tid + 1)) return true;
  }
  return false;
}

/// With the writer's lock held.
bool add_to_ring(const Link& link, Bytes buffer) {
  const std::uint32_t position = link->writes_posted;
  protocol::Slot& slot = link->writes[position];
  if (position - link->writes_done >= protocol::ring_size ||
      !copy_from_user(slot.bytes.data(), buffer.data(), buffer.size())) {
    return false;
  }
  const UmadWrite write({slot.bytes.data(), buffer.size()}, header_size(link));
  if (!write.is_for_firmware() || write.shape() == 0 ||
      write.shape() != link->state.accepted_shapes[write.agent()] || !claim_tid(link, write)) {
    return false;
  }
  slot.size = static_cast<std::uint32_t>(buffer.size());
  link->writes_posted = position + 1;
  return true;
}

int write_through_memfd(const Link& link, Bytes buffer) {
  if (buffer.size() > protocol::max_write) return ENOMEM;
  const Owned memfd(sys(SYS_memfd_create, "ibtwin-write", MFD_CLOEXEC));
  const long written = memfd ? sys(SYS_write, *memfd, buffer.data(), buffer.size()) : *memfd;
  if (written < 0 && written != -EFAULT) return ENOMEM;
  if (written != static_cast<long>(buffer.size())) return EFAULT;
  return link.call({.opcode = Opcode::write, .attached = *memfd}).error;
}

}  // namespace

/// The server looks at the ring after it has stopped spinning, and after each doorbell. So one
/// doorbell serves all the writes that are posted before it is heard.
int ring_doorbell(const Link& link) {
  if (link->server_cpu != protocol::no_cpu) return 0;
  const std::uint32_t next = link->doorbells_heard + 1;
  if (link->doorbell_rung == next) return 0;
  const int error = link.send({.opcode = Opcode::doorbell});
  if (error == 0) link->doorbell_rung = next;
  return error;
}

std::optional<int> post_write(const Link& link, Bytes buffer) {
  if (link.error() != 0 || link->is_in_epoll != 0 ||
      buffer.size() > sizeof(protocol::Slot::bytes) ||
      buffer.size() != header_size(link) + protocol::mad_size ||
      lock(link->writer, pthread_mutex_trylock) != 0) {
    return std::nullopt;
  }
  const bool is_posted = add_to_ring(link, buffer);
  pthread_mutex_unlock(&link->writer);
  return is_posted ? std::optional(ring_doorbell(link)) : std::nullopt;
}

int call_write(const Link& link, Bytes buffer) {
  if (link.error() != 0) return link.error();
  // Linux checks the size before it looks at the memory.
  if (buffer.size() < link->state.limits.min_write) return EINVAL;
  if (buffer.size() > protocol::max_inline) return write_through_memfd(link, buffer);
  decltype(protocol::Slot::bytes) copy;
  if (buffer.size() <= copy.size()) {
    if (!copy_from_user(copy.data(), buffer.data(), buffer.size())) return EFAULT;
    buffer = {copy.data(), buffer.size()};
    // No posted write may repeat its TID.
    if (const UmadWrite write(buffer, header_size(link)); write.is_for_firmware())
      claim_tid(link, write);
  }
  return link.call({.opcode = Opcode::write, .payload = buffer}).error;
}

}  // namespace shim
