#include "trust.hpp"

#include <algorithm>

namespace shim {
namespace {

struct Trusted {
  int fd = -1;
  std::uint32_t inode = 0;
  unsigned changes = 0;
  std::int64_t promise = 0;
  unsigned calls_in_a_row = 0;
};

constexpr unsigned calls_of_a_busy_thread = 256;
constinit thread_local Trusted trusted __attribute__((tls_model("initial-exec")));

bool is_busy_with(int fd) {
  return trusted.fd == fd && trusted.calls_in_a_row == calls_of_a_busy_thread;
}

}  // namespace

void trust(const Link& link, const Identity& identity) {
  const bool goes_on =
      link->attended_until != 0 && identity.access == O_RDWR && trusted.inode == identity.inode;
  trusted = {
      .fd = link.fd(),
      .inode = identity.inode,
      .changes = identity.changes,
      .promise = link.promise(),
      .calls_in_a_row = goes_on ? std::min(trusted.calls_in_a_row + 1, calls_of_a_busy_thread) : 0};
}

std::optional<std::uint32_t> trusted_inode(int fd) {
  if (!is_busy_with(fd) || trusted.changes != descriptor_changes()) return std::nullopt;
  return trusted.inode;
}

std::int64_t term_of_trust(const Link& link) {
  return is_busy_with(link.fd()) ? link.promise() : 0;
}

bool is_still_trusted(const Link& link) {
  return link.is_attended() && link.promise() == trusted.promise;
}

}  // namespace shim
