#include "sim/transport/remote.hpp"

#include <fmt/format.h>
#include <poll.h>

#include "sim/transport/frames.hpp"

namespace ibtwin::transport {
namespace {

/// Gives what is attached to the reply.
std::vector<std::uint8_t> exchange(const std::string& socket_path, protocol::Opcode opcode,
                                   Bytes payload, std::chrono::milliseconds limit,
                                   int attached = -1) {
  const std::string silent = fmt::format("the simulator at {} does not answer", socket_path);
  const os::Descriptor socket = new_socket();
  // A stuck server's backlog may be full, and connect would wait for room.
  const timeval connect_limit{.tv_sec = limit.count() / 1000,
                              .tv_usec = limit.count() % 1000 * 1000};
  setsockopt(*socket, SOL_SOCKET, SO_SNDTIMEO, &connect_limit, sizeof connect_limit);
  if (protocol::at_path(SYS_connect, *socket, socket_path.c_str()) < 0) {
    if (errno == EAGAIN) throw Error(silent);
    throw Error(
        fmt::format("no simulator at {} ({}); start one with `ibtwin serve`, or use `ibtwin run`",
                    socket_path, std::generic_category().message(errno)));
  }
  if (const int error =
          send_frame(*socket, {bytes_of(protocol::Request{.opcode = opcode}), payload}, attached)) {
    os::fail_with_errno("cannot ask the simulator at " + socket_path, error);
  }
  const auto limit_ms = static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX));
  pollfd answer{.fd = *socket, .events = POLLIN};
  protocol::Reply reply;
  Frame frame;
  if (TEMP_FAILURE_RETRY(poll(&answer, 1, limit_ms)) != 1 ||
      frame.receive(*socket) != Frame::Outcome::received || frame.bytes().size() < sizeof reply) {
    throw Error(silent);
  }
  std::memcpy(&reply, frame.bytes().data(), sizeof reply);
  if (reply.error != 0) throw Error(std::string(text_of(frame.bytes().subspan(sizeof reply))));
  if (opcode != protocol::Opcode::control) return {};
  return contents_of(*frame.attached());
}

}  // namespace

void check_host(const std::string& socket_path, const std::string& host) {
  exchange(socket_path, protocol::Opcode::hello, bytes_in(host), longest_wait);
}

std::string ask_control(const std::string& socket_path, std::string_view request,
                        std::chrono::milliseconds limit) {
  return std::string(text_of(
      exchange(socket_path, protocol::Opcode::control, {}, limit, *memfd_with(bytes_in(request)))));
}

}  // namespace ibtwin::transport
