// The real process behind a uverbs file.
#pragma once

#include <map>
#include <memory>

#include "sim/host/verbs/client.hpp"
#include "sim/transport/verbs/queue_memory.hpp"
#include "umad_shim/protocol/doorbells.hpp"

namespace ibtwin::transport {

class VerbsClient final : public host::verbs::Client {
 public:
  /// For uverbsN. Throws Error if memory or descriptors have run out.
  explicit VerbsClient(unsigned index);

  /// It becomes the program's descriptor, so that any mmap of that reaches the queues.
  [[nodiscard]] int memfd() const { return queues_.memfd(); }
  /// Call it before the file is destroyed.
  void keep_queues() { queues_.stop_releasing(); }
  [[nodiscard]] protocol::Doorbells& doorbells() const { return *doorbells_; }

  std::optional<Block> allocate(std::uint32_t size) override { return queues_.allocate(size); }
  void release(const Block& block) override { queues_.release(block); }
  void allow_doorbell(std::uint32_t qp_handle, bool is_allowed) override {
    doorbells_->is_allowed.at(qp_handle) = is_allowed ? 1 : 0;
  }
  std::shared_ptr<host::verbs::ProcessMemory> memory_behind(int descriptor) override;
  std::unique_ptr<host::verbs::EventChannel> channel_behind(int descriptor) override;

 private:
  QueueMemory queues_;
  protocol::Doorbells* doorbells_;
  /// By the inode of /proc/PID/mem, so that all the regions of a process share one descriptor.
  std::map<ino_t, std::weak_ptr<host::verbs::ProcessMemory>> memories_;
};

}  // namespace ibtwin::transport
