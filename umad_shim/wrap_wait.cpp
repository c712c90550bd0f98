// Waiting. A poll of one umad file is answered from its ring if it can be. For any other wait the
// messages go to the sockets, which are then ready exactly when the devices would be. The kernel
// does the work, and only the events that a socket reports differently are put right.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <array>
#include <span>

#include "device.hpp"
#include "reading.hpp"

// libc's fortified names.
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

/// Does nothing for a descriptor that is no umad file.
template <class Action>
void with_link(int fd, Action act) {
  if (is_known_foreign(fd)) return;
  const Identity identity = identify(fd);
  if (identity.kind != Kind::umad) return;
  const Link link(fd, identity);
  if (link.error() == 0) act(link);
}

void wait_in_kernel(int fd) { with_link(fd, use_socket); }

/// A umad file is always writable, so only a poll for reading alone can have to wait.
Readiness poll_ring(pollfd& file, std::int64_t& patience) {
  constexpr short reading = POLLIN | POLLRDNORM;
  pthread_testcancel();
  if ((file.events & reading) == 0 || (file.events & ~(reading | POLLPRI)) != 0) {
    wait_in_kernel(file.fd);
    return Readiness::ask_kernel;
  }
  Readiness readiness = poll_on_trust(file.fd, patience);
  if (readiness == Readiness::ask_kernel) {
    with_link(file.fd, [&](const Link& link) { readiness = await_message(link, patience); });
  }
  file.revents = static_cast<short>(readiness == Readiness::readable ? file.events & reading : 0);
  return readiness;
}

/// `call` gets what is left of the patience.
template <class Call>
int poll_with(pollfd* files, nfds_t count, std::int64_t patience, Call call) {
  if (!is_null(files) && has_used_devices()) {
    const Readiness readiness = count == 1 ? poll_ring(*files, patience) : Readiness::ask_kernel;
    if (readiness == Readiness::readable) return 1;
    if (readiness == Readiness::interrupted) return fail(EINTR);
    for (const pollfd& file : std::span(files, count > 1 ? count : 0)) wait_in_kernel(file.fd);
  }
  return correct(files, count, call(patience));
}

void before_select(int count, const fd_set* readers) {
  if (readers == nullptr || !has_used_devices()) return;
  for (int fd = 0; fd < std::min(count, FD_SETSIZE); ++fd) {
    if (FD_ISSET(fd, readers)) wait_in_kernel(fd);
  }
}

void use_socket_for_good(const Link& link) {
  link->needs_socket = 1;
  use_socket(link);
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
  constexpr std::int64_t millisecond = 1'000'000;
  const std::int64_t patience = timeout < 0 ? INT64_MAX : timeout * millisecond;
  return shim::poll_with(files, count, patience, [&](std::int64_t left) {
    if (timeout > 0) timeout = static_cast<int>((left + millisecond - 1) / millisecond);
    return IBTWIN_NEXT(poll)(files, count, timeout);
  });
}

IBTWIN_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout,
                        const sigset_t* mask) {
  // Only the kernel can change the mask and sleep in one step, so this has no patience for the
  // ring.
  return shim::poll_with(files, count, 0, [&](std::int64_t) {
    return IBTWIN_NEXT(ppoll)(files, count, timeout, mask);
  });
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

IBTWIN_EXPORT int select(int count, fd_set* readers, fd_set* writers, fd_set* others,
                         timeval* timeout) {
  shim::before_select(count, readers);
  return IBTWIN_NEXT(select)(count, readers, writers, others, timeout);
}

IBTWIN_EXPORT int pselect(int count, fd_set* readers, fd_set* writers, fd_set* others,
                          const timespec* timeout, const sigset_t* mask) {
  shim::before_select(count, readers);
  return IBTWIN_NEXT(pselect)(count, readers, writers, others, timeout, mask);
}

IBTWIN_EXPORT int epoll_ctl(int epoll, int operation, int fd, epoll_event* event) noexcept {
  const shim::Kind kind = shim::identify(fd).kind;
  if (kind == shim::Kind::issm) return shim::fail(EPERM);
  shim::with_link(fd, shim::use_socket_for_good);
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
