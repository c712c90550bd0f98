// Memory regions and windows: the only way to a program's memory.
#pragma once

#include <unordered_map>

#include "sim/host/verbs/client.hpp"
#include "sim/host/verbs/copier.hpp"
#include "sim/host/verbs/finding.hpp"
#include "sim/host/verbs/objects.hpp"
#include "sim/host/verbs/queues/work_request.hpp"

namespace ibtwin::host::verbs {

class MemoryKeys;

/// What a key opens: a region, or the part of a region that a window is bound to.
struct KeyedMemory {
  enum class Kind : std::uint8_t { region, window_type_1, window_type_2 };

  KeyedMemory(MemoryKeys& keys, Kind of_kind, ProtectionDomain& in_domain, Use charged);
  KeyedMemory(const KeyedMemory&) = delete;
  KeyedMemory& operator=(const KeyedMemory&) = delete;
  ~KeyedMemory();

  const Kind kind;
  const ProtectionDomain* const domain;
  /// The upper 24 bits never change. Binding a window sets the others.
  std::uint32_t key = 0;
  /// Null for a window that is not bound.
  std::shared_ptr<ProcessMemory> memory;
  /// The address of the first byte in the process, and in work requests.
  std::uint64_t start = 0;
  std::uint64_t iova = 0;
  std::uint64_t length = 0;
  std::uint32_t access = 0;

  /// The windows that are bound to this region.
  std::uint32_t windows = 0;
  Use bound_region;
  /// A window of type 2 opens only to the QP that bound it.
  QpNumber bound_by{};

 private:
  MemoryKeys& keys_;
  Use charge_;
  Use domain_use_;
};

/// The QP on whose behalf memory is reached.
struct Accessor {
  const ProtectionDomain* domain = nullptr;
  QpNumber qp{};
};

struct RemoteRange {
  std::uint32_t r_key = 0;
  std::uint64_t address = 0;
  std::uint64_t length = 0;
};

/// One adapter's keys. Every call checks key, protection domain, bounds and access rights.
class MemoryKeys {
 public:
  /// The seed makes the keys of different adapters differ, so that mixing them up shows.
  MemoryKeys(Copier& copier, std::uint32_t seed) : copier_(copier), last_index_(seed) {}

  /// These move bytes from or to a list of local buffers, starting `offset` bytes into it.
  Failure gather(Accessor who, const ScatterList& list, std::uint64_t offset, WritableBytes into);
  Failure scatter(Accessor who, const ScatterList& list, std::uint64_t offset, Bytes from);

  /// `right` is one of the remote access flags. All the range must allow it, though only its start
  /// is read or written.
  Failure read(Accessor who, const RemoteRange& range, std::uint32_t right, WritableBytes into);
  Failure write(Accessor who, const RemoteRange& range, std::uint32_t right, Bytes from);

  Failure bind(Accessor who, const WindowBinding& binding);
  Failure invalidate(Accessor who, std::uint32_t r_key);

 private:
  friend struct KeyedMemory;

  std::uint32_t add(KeyedMemory& memory);
  [[nodiscard]] KeyedMemory* find(std::uint32_t key) const;
  template <class Span>
  Failure move_listed(Accessor who, const ScatterList& list, std::uint64_t offset, Span bytes);
  template <class Span>
  Failure move_remote(Accessor who, const RemoteRange& range, std::uint32_t right, Span bytes);

  Copier& copier_;
  std::unordered_map<std::uint32_t, KeyedMemory*> by_index_;
  std::uint32_t last_index_;
};

}  // namespace ibtwin::host::verbs
