#include "sim/host/verbs/memory_keys.hpp"

#include <algorithm>

namespace ibtwin::host::verbs {
namespace {

using MemoryKind = KeyedMemory::Kind;

constexpr std::uint32_t index_of(std::uint32_t key) { return key >> 8U; }

/// `role` is "lkey" or "rkey".
Failure check_key(const KeyedMemory* found, std::string_view role, std::uint32_t key,
                  Accessor who) {
  if (found == nullptr) {
    return because("{} {:#x} belongs to no registered memory on that adapter", role, key);
  }
  if (found->domain != who.domain) {
    return because("{} {:#x} belongs to another protection domain than the QP", role, key);
  }
  return std::nullopt;
}

Failure check_range(const KeyedMemory& found, std::string_view role, std::uint64_t address,
                    std::uint64_t length, std::uint32_t right) {
  const std::uint64_t offset = address - found.iova;
  if (address < found.iova || offset > found.length || length > found.length - offset) {
    return because("{} bytes at {:#x} are not within the {} bytes at {:#x} that {} {:#x} covers",
                   length, address, found.length, found.iova, role, found.key);
  }
  if ((found.access & right) != right) {
    return because("{} {:#x} lacks {}", role, found.key, access_names(right & ~found.access));
  }
  return std::nullopt;
}

Failure check_region(const KeyedMemory* found, std::uint32_t l_key, Accessor who,
                     std::uint64_t address, std::uint64_t length, std::uint32_t right) {
  if (Failure failure = check_key(found, "lkey", l_key, who)) return failure;
  if (found->kind != MemoryKind::region) {
    return because("lkey {:#x} belongs to a window, which has no lkey", l_key);
  }
  return check_range(*found, "lkey", address, length, right);
}

enum class Side : std::uint8_t { local, remote };

/// The range must have been checked.
template <Side side, class Span>
Failure transfer_within(Copier& copier, const KeyedMemory& found, std::uint64_t address,
                        Span bytes) {
  const std::uint64_t at = found.start + (address - found.iova);
  if constexpr (std::is_same_v<Span, Bytes>) {
    if (copier.write(*found.memory, at, bytes)) return std::nullopt;
  } else if constexpr (side == Side::local) {
    const Copier::Bounds region{.start = found.start, .end = found.start + found.length};
    if (copier.read_payload(*found.memory, region, at, bytes)) return std::nullopt;
  } else {
    if (copier.read(*found.memory, at, bytes)) return std::nullopt;
  }
  return because("the memory at {:#x} under key {:#x} has been unmapped, or its process has gone",
                 address, found.key);
}

void unbind(KeyedMemory& window) {
  window.memory.reset();
  window.length = 0;
  window.bound_region = {};
}

}  // namespace

KeyedMemory::KeyedMemory(MemoryKeys& keys, Kind of_kind, ProtectionDomain& in_domain, Use charged)
    : kind(of_kind),
      domain(&in_domain),
      key(keys.add(*this)),
      keys_(keys),
      charge_(std::move(charged)),
      domain_use_(in_domain.users) {}

KeyedMemory::~KeyedMemory() { keys_.by_index_.erase(index_of(key)); }

// An index is not used again for a long time, so a stale key opens nothing.
std::uint32_t MemoryKeys::add(KeyedMemory& memory) {
  constexpr std::uint32_t highest = 0xff'ffff;
  do {
    last_index_ = last_index_ % highest + 1;
  } while (!by_index_.emplace(last_index_, &memory).second);
  return last_index_ << 8U;
}

KeyedMemory* MemoryKeys::find(std::uint32_t key) const {
  const auto found = by_index_.find(index_of(key));
  return found != by_index_.end() && found->second->key == key ? found->second : nullptr;
}

template <class Span>
Failure MemoryKeys::move_listed(Accessor who, const ScatterList& list, std::uint64_t offset,
                                Span bytes) {
  constexpr std::uint32_t right = std::is_same_v<Span, Bytes> ? access::local_write : 0;
  for (const Buffer& buffer : list) {
    if (bytes.empty()) break;
    if (offset >= buffer.length) {
      offset -= buffer.length;
      continue;
    }
    const KeyedMemory* found = find(buffer.l_key);
    if (Failure failure =
            check_region(found, buffer.l_key, who, buffer.address, buffer.length, right)) {
      return failure;
    }
    const Span part = bytes.first(std::min<std::uint64_t>(bytes.size(), buffer.length - offset));
    if (Failure failure =
            transfer_within<Side::local>(copier_, *found, buffer.address + offset, part)) {
      return failure;
    }
    bytes = bytes.subspan(part.size());
    offset = 0;
  }
  return std::nullopt;
}

Failure MemoryKeys::gather(Accessor who, const ScatterList& list, std::uint64_t offset,
                           WritableBytes into) {
  return move_listed(who, list, offset, into);
}

Failure MemoryKeys::scatter(Accessor who, const ScatterList& list, std::uint64_t offset,
                            Bytes from) {
  return move_listed(who, list, offset, from);
}

template <class Span>
Failure MemoryKeys::move_remote(Accessor who, const RemoteRange& range, std::uint32_t right,
                                Span bytes) {
  // The key of an empty access is not looked at (C9-88).
  if (bytes.empty()) return std::nullopt;
  const KeyedMemory* found = find(range.r_key);
  if (Failure failure = check_key(found, "rkey", range.r_key, who)) return failure;
  if (!found->memory) {
    return because("rkey {:#x} belongs to a window that is not bound", range.r_key);
  }
  if (found->kind == MemoryKind::window_type_2 && found->bound_by != who.qp) {
    return because("rkey {:#x} belongs to a window that is bound to QP {:#x}", range.r_key,
                   raw(found->bound_by));
  }
  const std::uint64_t length = std::max<std::uint64_t>(range.length, bytes.size());
  if (Failure failure = check_range(*found, "rkey", range.address, length, right)) return failure;
  return transfer_within<Side::remote>(copier_, *found, range.address, bytes);
}

Failure MemoryKeys::read(Accessor who, const RemoteRange& range, std::uint32_t right,
                         WritableBytes into) {
  return move_remote(who, range, right, into);
}

Failure MemoryKeys::write(Accessor who, const RemoteRange& range, std::uint32_t right, Bytes from) {
  return move_remote(who, range, right, from);
}

Failure MemoryKeys::bind(Accessor who, const WindowBinding& binding) {
  // libibverbs does not keep up with the lower bits of a type 2 window's key.
  const auto entry = by_index_.find(index_of(binding.window_key));
  KeyedMemory* window = entry == by_index_.end() ? nullptr : entry->second;
  if (Failure failure = check_key(window, "rkey", binding.window_key, who)) return failure;
  if (window->kind == MemoryKind::region) {
    return because("rkey {:#x} belongs to a region, not to a window", binding.window_key);
  }
  if (window->kind == MemoryKind::window_type_2 && (window->memory || binding.length == 0)) {
    return because("a window of type 2 is unbound only by invalidating its rkey, {:#x}",
                   window->key);
  }

  KeyedMemory* region = find(binding.region_key);
  if (binding.length > 0) {
    const bool writes = (binding.access & (access::remote_write | access::remote_atomic)) != 0;
    const std::uint32_t right = access::bind_window | (writes ? access::local_write : 0);
    if (Failure failure =
            check_region(region, binding.region_key, who, binding.address, binding.length, right)) {
      return failure;
    }
  }

  unbind(*window);
  window->key = (window->key & ~0xffU) | (binding.new_key & 0xffU);
  if (binding.length == 0) return std::nullopt;
  window->memory = region->memory;
  window->start = region->start + (binding.address - region->iova);
  window->iova = (binding.access & access::zero_based) != 0 ? 0 : binding.address;
  window->length = binding.length;
  window->access = binding.access;
  window->bound_region = Use(region->windows);
  window->bound_by = who.qp;
  return std::nullopt;
}

Failure MemoryKeys::invalidate(Accessor who, std::uint32_t r_key) {
  KeyedMemory* window = find(r_key);
  if (Failure failure = check_key(window, "rkey", r_key, who)) return failure;
  if (window->kind != MemoryKind::window_type_2) {
    return because("rkey {:#x} is not of a type 2 window, and no other can be invalidated", r_key);
  }
  unbind(*window);
  return std::nullopt;
}

}  // namespace ibtwin::host::verbs
