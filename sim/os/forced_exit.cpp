#include "sim/os/forced_exit.hpp"

#include <cstdlib>
#include <mutex>

namespace ibtwin::os {
namespace {

struct Cleanups {
  std::mutex mutex;
  std::list<std::function<void()>> newest_first;
};

Cleanups& cleanups() {
  // Never destroyed, since a fabric may be a static object of its program.
  static auto* const all = new Cleanups;
  return *all;
}

}  // namespace

ExitCleanup::ExitCleanup(std::function<void()> cleanup) {
  const std::scoped_lock lock(cleanups().mutex);
  cleanups().newest_first.push_front(std::move(cleanup));
  place_ = cleanups().newest_first.begin();
}

ExitCleanup::~ExitCleanup() {
  const std::scoped_lock lock(cleanups().mutex);
  cleanups().newest_first.erase(place_);
}

void force_exit(int status) {
  const std::scoped_lock lock(cleanups().mutex);
  for (const auto& cleanup : cleanups().newest_first) cleanup();
  std::_Exit(status);
}

}  // namespace ibtwin::os
