#include "trust.hpp"

#include <algorithm>

namespace shim {
namespace {

constexpr unsigned reads_of_a_tight_loop = 256;
constinit thread_local Trusted trusted __attribute__((tls_model("initial-exec")));

}  // namespace

void trust(const Link& link, const Identity& identity) {
  const bool goes_on = link.is_watched() && identity.access == O_RDWR &&
                       trusted.inode == identity.inode && trusted.changes == identity.changes;
  trusted = {
      .fd = link.fd(),
      .inode = identity.inode,
      .changes = identity.changes,
      .watched_until = link->watched_until,
      .reads_in_a_row = goes_on ? std::min(trusted.reads_in_a_row + 1, reads_of_a_tight_loop) : 0};
}

const Trusted* spend_trust(int fd, Use use) {
  const bool holds = trusted.fd == fd && trusted.reads_in_a_row == reads_of_a_tight_loop &&
                     trusted.changes == descriptor_changes() &&
                     !std::exchange(trusted.is_spent[static_cast<std::size_t>(use)], true);
  return holds ? &trusted : nullptr;
}

}  // namespace shim
