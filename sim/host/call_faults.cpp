#include "sim/host/call_faults.hpp"

#include <algorithm>
#include <climits>

namespace ibtwin::host {

void CallFaults::add(unsigned id, Fault fault) {
  const HostId host = fault.host;
  faults_[{host, id}] = std::move(fault);
  if (watcher_) watcher_(host);
}

void CallFaults::remove(HostId host, unsigned id) {
  if (faults_.erase({host, id}) > 0 && watcher_) watcher_(host);
}

std::optional<std::uint64_t> CallFaults::remaining(HostId host, unsigned id) const {
  const auto found = faults_.find({host, id});
  return found == faults_.end() ? std::nullopt : std::optional(found->second.remaining);
}

bool CallFaults::has(HostId host, Call call) const {
  return std::any_of(faults_.lower_bound({host, 0}), faults_.upper_bound({host, UINT_MAX}),
                     [&](const auto& entry) { return entry.second.call == call; });
}

int CallFaults::error_for(HostId host, Call call, std::string_view path) {
  const auto end = faults_.upper_bound({host, UINT_MAX});
  for (auto entry = faults_.lower_bound({host, 0}); entry != end; ++entry) {
    Fault& fault = entry->second;
    if (fault.call != call || fault.remaining == 0 || !path.ends_with(fault.file)) continue;
    --fault.remaining;
    return fault.error;
  }
  return 0;
}

int CallFaults::lasting_error_for(HostId host, std::string_view path) const {
  for (auto each = faults_.lower_bound({host, 0});
       each != faults_.end() && each->first.first == host; ++each) {
    const Fault& fault = each->second;
    if (fault.call == Call::sysfs && fault.remaining == UINT64_MAX && path.ends_with(fault.file))
      return fault.error;
  }
  return 0;
}

}  // namespace ibtwin::host
