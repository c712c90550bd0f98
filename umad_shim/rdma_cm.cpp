#include "rdma_cm.hpp"

#include <cstring>

#include "buffers.hpp"
#include "device.hpp"
#include "reading.hpp"
#include "sim/host/cm/abi.hpp"

namespace shim {
namespace {

/// Gives 0 or a negated errno.
long send_cm_command(int fd, const Identity& identity, Bytes command) {
  const Link link(fd, identity);
  std::array<std::uint8_t, protocol::max_reply> reply;
  const protocol::Reply result =
      link.call({.opcode = protocol::Opcode::write, .payload = command, .room = reply});
  // The command may have taken the last event, or taken it back.
  if (link.error() == 0) update_socket(link);
  if (result.error != 0) return -result.error;

  // The reply is the response's address, and then the response.
  void* address = nullptr;
  const std::size_t size = std::min<std::size_t>(result.value, reply.size());
  if (size < sizeof address + sizeof(std::uint32_t)) return 0;
  std::memcpy(static_cast<void*>(&address), reply.data(), sizeof address);
  return copy_to_user(address, &reply[sizeof address], size - sizeof address) ? 0 : -EFAULT;
}

long take_cm_event(int fd, const Identity& identity, Bytes command) {
  while (true) {
    if (const long result = send_cm_command(fd, identity, command); result != -EAGAIN)
      return result;
    if (const long result = await_socket(fd); result < 0) return result;
  }
}

void close_waiters_copy(void* fd) {
  forget_devices(*static_cast<int*>(fd), *static_cast<int*>(fd));
  sys(SYS_close, *static_cast<int*>(fd));
}

/// On Linux a call holds on to its file, so it goes on waiting when another thread closes the
/// descriptor. rping relies on that.
long await_cm_event(int fd, const Identity& identity, Bytes command) {
  if ((sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK) != 0)
    return send_cm_command(fd, identity, command);
  // Above the numbers that programs choose for dup2.
  int copy = static_cast<int>(sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 512));
  if (copy < 0) return take_cm_event(fd, identity, command);
  volatile long result = 0;
  // Without exceptions no destructor runs at a cancellation, but this handler does.
  pthread_cleanup_push(close_waiters_copy, &copy);
  result = take_cm_event(copy, identity, command);
  pthread_cleanup_pop(1);
  return result;
}

/// The server knows no descriptors, so the file that is to give up the id is asked whether it has
/// it.
long check_migration(const rdma_ucm_migrate_id& request) {
  const int from = static_cast<int>(request.fd);
  const Identity identity = identify(from);
  if (!identity.is_device() || identity.file != ibtwin::host::FileKind::rdma_cm)
    return sys(SYS_fcntl, from, F_GETFD) < 0 ? -ENOENT : -EINVAL;
  std::array<std::uint32_t, 2> ignored{};
  const struct {
    rdma_ucm_cmd_hdr header;
    rdma_ucm_query body;
  } query{{.cmd = RDMA_USER_CM_CMD_QUERY, .in = sizeof(rdma_ucm_query), .out = sizeof ignored},
          {.response = reinterpret_cast<std::uintptr_t>(&ignored),
           .id = request.id,
           .option = RDMA_USER_CM_QUERY_PATH}};
  return send_cm_command(from, identity,
                         {reinterpret_cast<const std::uint8_t*>(&query), sizeof query});
}

struct CmCommand {
  rdma_ucm_cmd_hdr header;
  union {
    rdma_ucm_migrate_id migration;
    struct {
      rdma_ucm_set_option request;
      std::array<std::uint8_t, 1024> value;
    } option;
  };

  [[nodiscard]] Bytes first(std::size_t size) const {
    return {reinterpret_cast<const std::uint8_t*>(this), size};
  }
};

/// The server cannot follow the pointer to the value, which therefore goes behind the command.
long set_cm_option(int fd, const Identity& identity, CmCommand& command) {
  auto& [request, value] = command.option;
  if (request.optlen > value.size()) return -EINVAL;
  const auto* given = reinterpret_cast<const void*>(request.optval);  // NOLINT(*-no-int-to-ptr)
  if (request.optlen > 0 && !copy_from_user(value.data(), given, request.optlen)) return -EFAULT;
  return send_cm_command(fd, identity,
                         command.first(sizeof command.header + sizeof request + request.optlen));
}

}  // namespace

long write_rdma_cm(int fd, const Identity& identity, const void* buffer, std::size_t size) {
  CmCommand command{};
  if (size < sizeof command.header) return -EINVAL;
  const std::size_t taken = std::min(size, sizeof command);
  if (!copy_from_user(&command, buffer, taken)) return -EFAULT;
  long result = 0;
  switch (command.header.cmd) {
    case RDMA_USER_CM_CMD_GET_EVENT:
      result = await_cm_event(fd, identity, command.first(taken));
      break;
    case RDMA_USER_CM_CMD_SET_OPTION: result = set_cm_option(fd, identity, command); break;
    case RDMA_USER_CM_CMD_MIGRATE_ID:
      result = check_migration(command.migration);
      if (result == 0) result = send_cm_command(fd, identity, command.first(taken));
      // Unread events have moved with the id.
      if (const int from = static_cast<int>(command.migration.fd); result == 0) {
        if (const Link link(from, identify(from)); link.error() == 0) update_socket(link);
      }
      break;
    default: result = send_cm_command(fd, identity, command.first(taken));
  }
  // An address without a device gives ENODEV too.
  if (result == -ENODEV && has_hung_up(fd)) report_loss();
  return result < 0 ? result : static_cast<long>(size);
}

}  // namespace shim
