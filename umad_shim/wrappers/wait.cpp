// Waiting. A poll of one device file is answered from shared memory if a message is there. Any
// other wait is the kernel's, on the files' sockets, and only the events that a socket reports
// differently from a device are put right.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <array>
#include <span>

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

/// Does nothing for a descriptor that is no device file.
template <class Action>
void with_link(int fd, Action act) {
  if (const Link known(fd); known.error() == 0) return act(known);
  const Identity identity = identify(fd);
  if (!identity.is_device()) return;
  if (const Link link(fd, identity); link.error() == 0) act(link);
}

/// Afterwards the kernel sees every response that firmware owes to the file's writes.
void prepare_wait(const Link& link) {
  finish_writes(link);
  update_socket(link);
}

/// True if the file is readable. A wait that has time to sleep is woken by its responses.
bool poll_alone(int fd, bool may_sleep) {
  pthread_testcancel();
  bool is_readable = false;
  with_link(fd, [&](const Link& link) {
    if (!may_sleep) finish_writes(link);
    is_readable = spin_for_message(link);
    if (!is_readable) update_socket(link);
  });
  return is_readable;
}

template <class Call>
int poll_with(pollfd* files, nfds_t count, bool may_sleep, Call call) {
  constexpr short reading = POLLIN | POLLRDNORM;
  if (is_null(files) || !has_used_devices()) return correct(files, count, call());
  if (count != 1 || (files->events & reading) == 0 || (files->events & ~(reading | POLLPRI)) != 0) {
    for (const pollfd& file : std::span(files, count)) with_link(file.fd, prepare_wait);
  } else if (poll_alone(files->fd, may_sleep)) {
    files->revents = static_cast<short>(files->events & reading);
    return 1;
  }
  return correct(files, count, call());
}

void before_select(int count, const fd_set* readers) {
  if (readers == nullptr || !has_used_devices()) return;
  for (int fd = 0; fd < std::min(count, FD_SETSIZE); ++fd) {
    if (FD_ISSET(fd, readers)) with_link(fd, prepare_wait);
  }
}

/// epoll_wait does not name its files, so their sockets must be up to date after every call.
void prepare_epoll(const Link& link) {
  link->is_in_epoll = 1;
  prepare_wait(link);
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
  return shim::poll_with(files, count, timeout != 0,
                         [&] { return IBTWIN_NEXT(poll)(files, count, timeout); });
}

IBTWIN_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout,
                        const sigset_t* mask) {
  const bool may_sleep = timeout == nullptr || timeout->tv_sec != 0 || timeout->tv_nsec != 0;
  return shim::poll_with(files, count, may_sleep,
                         [&] { return IBTWIN_NEXT(ppoll)(files, count, timeout, mask); });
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
  const shim::Identity identity = shim::identify(fd);
  if (identity.is_device() && !identity.rules().has_poll) return shim::fail(EPERM);
  shim::with_link(fd, shim::prepare_epoll);
  const int result = IBTWIN_NEXT(epoll_ctl)(epoll, operation, fd, event);
  if (result == 0 && identity.is_device() && operation != EPOLL_CTL_DEL) {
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
