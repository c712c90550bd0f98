#include "sim/transport/verbs/event_pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstring>
#include <vector>

#include "umad_shim/protocol/doorbells.hpp"

namespace ibtwin::transport {
namespace {

/// With flags of its own, so that no program can make the server wait.
os::Descriptor reopen_pipe(int descriptor, int access) {
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  return os::Descriptor(open(path.c_str(), access | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

std::unique_ptr<EventPipe> EventPipe::behind(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) < 0 || !S_ISFIFO(status.st_mode)) return nullptr;
  os::Descriptor end = reopen_pipe(descriptor, O_WRONLY);
  if (!end) return nullptr;
  return std::make_unique<EventPipe>(std::move(end), protocol::channel_id(status.st_ino));
}

// The server's thread blocks SIGPIPE, with all other signals.
bool EventPipe::push(host::Bytes event) {
  constexpr int largest_pipe = 1 << 20;
  const auto put = [&] { return write(*end_, event.data(), event.size()) > 0; };
  return put() || (errno == EAGAIN && fcntl(*end_, F_SETPIPE_SZ, largest_pipe) >= 0 && put());
}

std::uint32_t EventPipe::withdraw(std::uint64_t subject, std::size_t event_size) {
  int waiting = 0;
  if (ioctl(*end_, FIONREAD, &waiting) < 0 || waiting == 0) return 0;
  std::vector<std::uint8_t> unread(waiting);
  unread.resize(std::max<ssize_t>(read(*reopen_pipe(*end_, O_RDONLY), unread.data(), waiting), 0));
  std::vector<std::uint8_t> kept;
  std::uint32_t withdrawn = 0;
  for (host::Bytes rest = unread; rest.size() >= event_size; rest = rest.subspan(event_size)) {
    if (std::memcmp(rest.data(), &subject, sizeof subject) == 0) {
      ++withdrawn;
    } else {
      kept.insert(kept.end(), rest.data(), rest.data() + event_size);
    }
  }
  if (!kept.empty()) push(kept);
  return withdrawn;
}

bool EventPipe::is_closed() const {
  pollfd state{.fd = *end_};
  return poll(&state, 1, 0) > 0;
}

}  // namespace ibtwin::transport
