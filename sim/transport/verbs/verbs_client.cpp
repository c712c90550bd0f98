#include "sim/transport/verbs/verbs_client.hpp"

#include <sys/stat.h>

#include "sim/host/verbs/limits.hpp"
#include "sim/transport/verbs/event_pipe.hpp"
#include "sim/transport/verbs/proc_memory.hpp"

namespace ibtwin::transport {

static_assert(protocol::Doorbells::max_qps >= info(host::verbs::Limit::qp).value);

// The shim knows the descriptor by this name, as it does an attribute's.
VerbsClient::VerbsClient(unsigned index)
    : queues_("ibtwin:/dev/infiniband/uverbs" + std::to_string(index)) {
  const auto first = queues_.allocate(protocol::Doorbells::offset + sizeof(protocol::Doorbells));
  if (!first) os::fail_with_errno("cannot map the doorbells");
  doorbells_ = reinterpret_cast<protocol::Doorbells*>(first->data + protocol::Doorbells::offset);
}

std::shared_ptr<host::verbs::ProcessMemory> VerbsClient::memory_behind(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) < 0) return nullptr;
  std::erase_if(memories_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<host::verbs::ProcessMemory> memory = memories_[status.st_ino].lock();
  if (!memory) memories_[status.st_ino] = memory = ProcMemory::behind(descriptor);
  return memory;
}

std::unique_ptr<host::verbs::EventChannel> VerbsClient::channel_behind(int descriptor) {
  return EventPipe::behind(descriptor);
}

}  // namespace ibtwin::transport
