#include "sim/transport/rings.hpp"

#include <algorithm>

namespace ibtwin::transport {

void Rings::remove(UmadSession& file) {
  file.look();
  file.take_posted();
  std::erase(files_, &file);
  std::erase(with_writes_, &file);
}

bool Rings::have_writes() const { return std::ranges::any_of(files_, &UmadSession::has_writes); }

void Rings::look() {
  // A posted write has returned, so it comes before whatever its program writes next, even to
  // another file. The second round sees every one that precedes a write seen in the first.
  bool has_writes = false;
  for (UmadSession* file : files_) has_writes = file->look() || has_writes;
  with_writes_.clear();
  if (!has_writes) return;
  for (UmadSession* file : files_) {
    if (file->look()) with_writes_.push_back(file);
  }
}

void Rings::take() {
  for (UmadSession* file : with_writes_) taken_ += file->take_posted();
  for (UmadSession* file : with_writes_) taken_ += file->take_others();
  for (UmadSession* file : with_writes_) file->wake_readers();
}

bool Rings::has_writer_on(int cpu) const {
  return std::ranges::any_of(with_writes_,
                             [&](const UmadSession* file) { return file->client_cpu() == cpu; });
}

bool Rings::has_client_with_two_threads() const {
  return std::ranges::any_of(files_, &UmadSession::keeps_two_threads_busy);
}

bool Rings::attend(RealClock::time_point now, int spinning_on) {
  bool any_is_busy = false;
  for (UmadSession* file : files_) any_is_busy = file->attend(now, spinning_on) || any_is_busy;
  return any_is_busy;
}

}  // namespace ibtwin::transport
