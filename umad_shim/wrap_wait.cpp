// Waiting. The sockets are ready exactly when the devices would be, so the kernel does the work;
// only the events that a socket reports differently are put right. select needs nothing.
#include <poll.h>
#include <sys/epoll.h>

#include <array>
#include <span>

#include "identity.hpp"
#include "libc.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): libc's fortified names.
extern "C" [[noreturn]] void __chk_fail();

namespace shim {
namespace {

int correct(pollfd* files, nfds_t count, int ready) {
  for (pollfd& file : std::span(files, ready > 0 ? count : 0)) {
    if ((file.revents & (POLLHUP | POLLWRBAND)) == 0 || !identify(file.fd).is_device()) continue;
    file.revents =
        static_cast<short>((file.revents & POLLHUP) != 0 ? POLLERR : file.revents & ~POLLWRBAND);
    if (file.revents == 0) --ready;
  }
  return ready;
}

/// epoll's events name no descriptor, only the data that it was added with.
struct Watch {
  std::atomic<int> epoll;
  std::atomic<int> fd;
  std::atomic<std::uint64_t> data;
};
constinit std::array<Watch, 1024> watches{};

bool is_for_device(int epoll, const epoll_event& event) {
  for (const Watch& watch : watches) {
    if (watch.epoll == epoll && watch.data == event.data.u64 && identify(watch.fd).is_device()) {
      return true;
    }
  }
  return false;
}

constinit std::atomic<bool> has_watches;

int correct(int epoll, epoll_event* events, int ready) {
  for (epoll_event& event : std::span(events, ready > 0 && has_watches ? ready : 0)) {
    if ((event.events & EPOLLHUP) != 0 && is_for_device(epoll, event)) event.events = EPOLLERR;
  }
  return ready;
}

}  // namespace
}  // namespace shim

using shim::correct;

IBTWIN_EXPORT int poll(pollfd* files, nfds_t count, int timeout) {
  return correct(files, count, IBTWIN_NEXT(poll)(files, count, timeout));
}

IBTWIN_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout,
                        const sigset_t* mask) {
  return correct(files, count, IBTWIN_NEXT(ppoll)(files, count, timeout, mask));
}

IBTWIN_EXPORT int __poll_chk(pollfd* files, nfds_t count, int timeout, size_t room) {
  if (room / sizeof *files < count) __chk_fail();
  return poll(files, count, timeout);
}

IBTWIN_EXPORT int __ppoll_chk(pollfd* files, nfds_t count, const timespec* timeout,
                              const sigset_t* mask, size_t room) {
  if (room / sizeof *files < count) __chk_fail();
  return ppoll(files, count, timeout, mask);
}
// NOLINTEND(bugprone-reserved-identifier)

IBTWIN_EXPORT int epoll_ctl(int epoll, int operation, int fd, epoll_event* event) noexcept {
  const shim::Kind kind = shim::identify(fd).kind;
  if (kind == shim::Kind::issm) return shim::fail(EPERM);
  const int result = IBTWIN_NEXT(epoll_ctl)(epoll, operation, fd, event);
  if (result == 0 && kind == shim::Kind::umad && operation != EPOLL_CTL_DEL) {
    shim::Watch& watch = shim::watches[static_cast<unsigned>(fd) % shim::watches.size()];
    watch.epoll = epoll;
    watch.fd = fd;
    watch.data = event->data.u64;
    shim::has_watches = true;
  }
  return result;
}

IBTWIN_EXPORT int epoll_wait(int epoll, epoll_event* events, int count, int timeout) {
  return correct(epoll, events, IBTWIN_NEXT(epoll_wait)(epoll, events, count, timeout));
}

IBTWIN_EXPORT int epoll_pwait(int epoll, epoll_event* events, int count, int timeout,
                              const sigset_t* mask) {
  return correct(epoll, events, IBTWIN_NEXT(epoll_pwait)(epoll, events, count, timeout, mask));
}
