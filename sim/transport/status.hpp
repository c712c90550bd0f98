// The server's side of the memory that all programs read: see umad_shim/protocol/status.hpp.
#pragma once

#include "sim/host/sysfs/sysfs.hpp"
#include "sim/transport/shared_memory.hpp"
#include "umad_shim/protocol/status.hpp"

namespace ibtwin::transport {

class Status {
 public:
  Status();

  [[nodiscard]] int memfd() const { return shared_.memfd(); }
  /// When the calling thread ends, programs see that the simulator has. This must outlive it.
  void tie_to_this_thread() const { pthread_mutex_lock(&shared_->server); }

  /// Call it before anything that may change an attribute. It empties the cache.
  void expect_change() const { ++shared_->changes; }
  /// Puts that attribute into the cache, with the others of its directory, since a program that
  /// reads one mostly reads them all.
  void cache_directory_of(std::string_view path, HostId host, const host::Sysfs& sysfs) const;

 private:
  void cache(HostId host, std::string_view path, const host::Sysfs::Entry& attribute) const;

  SharedMemory<protocol::Status> shared_{"ibtwin-status", Programs::may_read};
};

}  // namespace ibtwin::transport
