#include "sim/transport/status.hpp"

#include <algorithm>

namespace ibtwin::transport {
namespace {

/// Counters change with every packet. The other two change with a program's close or write, which
/// has returned before the server hears of it.
bool changes_unannounced(std::string_view path) {
  return path.find("counters/") != std::string_view::npos || path.ends_with("/cap_mask") ||
         path.ends_with("/node_desc");
}

}  // namespace

Status::Status() {
  make_robust_mutex(shared_->server);
  // An unused place of the cache is valid for 0.
  expect_change();
}

void Status::cache_directory_of(std::string_view path, HostId host,
                                const host::Sysfs& sysfs) const {
  if (changes_unannounced(path)) return;
  const std::string_view directory = path.substr(0, path.rfind('/') + 1);
  for (auto entry = sysfs.entries().lower_bound(directory);
       entry != sysfs.entries().end() && entry->first.starts_with(directory); ++entry) {
    const std::string& other = entry->first;
    if (entry->second.kind != host::Sysfs::Entry::Kind::attribute ||
        other.find('/', directory.size()) != std::string::npos || changes_unannounced(other)) {
      continue;
    }
    // The findings note that a program has read sm_lid, so that one waits until a program does.
    if (other == path || !other.ends_with("/sm_lid")) cache(host, other, entry->second);
  }
}

void Status::cache(HostId host, std::string_view path, const host::Sysfs::Entry& attribute) const {
  const std::uint64_t changes = shared_->changes;
  const std::uint64_t key = protocol::attribute_key(raw(host), path);
  protocol::CachedAttribute* place = protocol::Status::place_of(*shared_, key, changes);
  if (place == nullptr || place->valid_for == changes) return;
  const auto [text, error] = attribute.read();
  if (error != 0 || text.size() > place->text.size()) return;
  place->key = key;
  place->size = static_cast<std::uint8_t>(text.size());
  std::ranges::copy(text, place->text.begin());
  place->valid_for = changes;
}

}  // namespace ibtwin::transport
