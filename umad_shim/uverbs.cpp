#include "uverbs.hpp"

#include <rdma/ib_user_verbs.h>

#include <cstring>

#include "buffers.hpp"
#include "polling.hpp"
#include "umad_shim/protocol/doorbells.hpp"
#include "writing.hpp"

namespace shim {
namespace {

using protocol::Doorbells;

struct Hidden {
  /// Null unless the descriptor is a uverbs file.
  Doorbells* doorbells;
  int file;
};

/// By the program's descriptor. Untouched pages cost nothing.
constinit std::array<Hidden, 1U << 20U> hidden_files{};
/// One more than the highest that has been in use.
constinit std::atomic<unsigned> hidden_end;

const Hidden* hidden_beside(int fd) {
  const bool has_one =
      static_cast<unsigned>(fd) < hidden_end && hidden_files[fd].doorbells != nullptr;
  return has_one ? &hidden_files[fd] : nullptr;
}

/// Above the numbers that programs choose for dup2, where the limit allows.
Owned hidden_copy_of(int file) {
  Owned copy(sys(SYS_fcntl, file, F_DUPFD_CLOEXEC, 512));
  if (!copy) copy = Owned(sys(SYS_fcntl, file, F_DUPFD_CLOEXEC, 0));
  if (copy) forget(*copy);
  return copy;
}

long put_beside(int fd, Owned file) {
  if (!file || static_cast<unsigned>(fd) >= hidden_files.size()) return -EMFILE;
  // mmap needs a multiple of the page size as its offset, and pages may be larger than that one.
  const long start = sys(SYS_mmap, nullptr, Doorbells::offset + sizeof(Doorbells),
                         PROT_READ | PROT_WRITE, MAP_SHARED, long{fd}, 0L);
  if (start < 0) return start;
  // The number may have been closed in a way that no wrapper sees.
  close_uverbs(fd, fd);
  hidden_files[fd].file = file.release();
  hidden_files[fd].doorbells =
      reinterpret_cast<Doorbells*>(start + Doorbells::offset);  // NOLINT(*-no-int-to-ptr)
  const auto end = static_cast<unsigned>(fd) + 1;
  for (unsigned last = hidden_end; last < end && !hidden_end.compare_exchange_weak(last, end);) {
  }
  return 0;
}

bool is_uverbs_file(const Identity& identity) {
  return identity.is_device() && identity.file == ibtwin::host::FileKind::uverbs;
}

/// A command, as far as the shim must look into it.
class Command {
 public:
  bool copy_from(const void* buffer, std::size_t size) {
    size_ = size;
    return copy_from_user(bytes_.data(), buffer, size);
  }

  [[nodiscard]] Bytes bytes() const { return Bytes(bytes_).first(size_); }
  [[nodiscard]] std::uint32_t number() const { return get<std::uint32_t>(0); }

  template <class T>
  [[nodiscard]] T get(std::size_t offset) const {
    T value;
    std::memcpy(&value, &bytes_[offset], sizeof value);
    return value;
  }

  /// The server knows a completion channel by its pipe, and not by our number for it.
  void translate_channel() {
    constexpr std::size_t header = sizeof(ib_uverbs_cmd_hdr);
    std::size_t offset = header + offsetof(ib_uverbs_create_cq, comp_channel);
    if (number() == (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_CQ)) {
      offset =
          header + sizeof(ib_uverbs_ex_cmd_hdr) + offsetof(ib_uverbs_ex_create_cq, comp_channel);
    } else if (number() != IB_USER_VERBS_CMD_CREATE_CQ) {
      return;
    }
    if (get<int>(offset) < 0) return;
    struct stat status {};
    sys(SYS_fstat, get<int>(offset), &status);
    const std::int32_t id = protocol::channel_id(status.st_ino);
    std::memcpy(&bytes_[offset], &id, sizeof id);
  }

  /// Far more than any that the device knows.
  static constexpr std::size_t max_size = 1024;

 private:
  std::array<std::uint8_t, max_size> bytes_{};
  std::size_t size_ = 0;
};

/// Writing through /proc ignores protection, so the check that Linux makes as it pins the pages has
/// to be made here.
bool has_pages_for(const ib_uverbs_reg_mr& region) {
  // Local and remote writes, atomics, and binding a window, which may allow writes.
  constexpr std::uint32_t writing = 0x1b;
  constexpr int populate_read = 22;
  constexpr int populate_write = 23;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  const std::uint64_t start = region.start / page * page;
  const std::uint64_t size = region.start + region.length - start;
  const int advice = (region.access_flags & writing) != 0 ? populate_write : populate_read;
  if (sys(SYS_madvise, start, size, advice) == 0) return true;
  // Before Linux 5.14 only holes can be found.
  return sys(SYS_madvise, start, 0L, advice) == -EINVAL &&
         sys(SYS_msync, start, size, MS_ASYNC) == 0;
}

/// The descriptors that go with a command.
struct Extras {
  Owned for_server;
  Owned for_program;
};

long prepare(Command& command, Extras& extras) {
  command.translate_channel();
  if (command.number() == IB_USER_VERBS_CMD_GET_CONTEXT ||
      command.number() == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL) {
    std::array<int, 2> ends{};
    if (const long made = sys(SYS_pipe2, ends.data(), O_CLOEXEC); made < 0) return made;
    extras = {.for_server = Owned(ends[1]), .for_program = Owned(ends[0])};
  } else if (command.number() == IB_USER_VERBS_CMD_REG_MR &&
             has_pages_for(command.get<ib_uverbs_reg_mr>(sizeof(ib_uverbs_cmd_hdr)))) {
    extras.for_server = Owned(sys(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC));
    if (*extras.for_server == -EACCES || *extras.for_server == -ENOENT) {
      complain(
          "ibv_reg_mr needs /proc/self/mem, which a process that has changed its user, or is "
          "otherwise not dumpable, cannot open");
      return -EPERM;
    }
    if (!extras.for_server) return *extras.for_server;
  }
  return 0;
}

/// The reply is the response's address, and then the response.
long deliver(std::span<std::uint8_t> reply, Owned& descriptor) {
  void* address = nullptr;
  if (reply.size() <= sizeof address) return 0;
  std::memcpy(static_cast<void*>(&address), reply.data(), sizeof address);
  const std::span response = reply.subspan(sizeof address);
  const int number = *descriptor;
  if (descriptor) std::memcpy(response.data(), &number, sizeof number);
  if (!copy_to_user(address, response.data(), response.size())) return -EFAULT;
  descriptor.release();
  return 0;
}

}  // namespace

long open_uverbs(Owned file, int flags) {
  Owned hidden = hidden_copy_of(*file);
  const Owned memfd = ask_for_memory(*file, protocol::Memory::queues);
  if (!memfd) return *memfd;
  // The memfd takes the file's place, which is the lowest free number.
  const long placed = sys(SYS_dup3, *memfd, *file, flags & O_CLOEXEC);
  forget(*file);
  if (const long error = placed < 0 ? placed : put_beside(*file, std::move(hidden))) return error;
  find_provider();
  return file.release();
}

long write_uverbs(int fd, const void* buffer, std::size_t size) {
  const Hidden* hidden = hidden_beside(fd);
  const Identity identity = hidden != nullptr ? identify(hidden->file) : Identity();
  if (!is_uverbs_file(identity)) return -EIO;
  if (size < sizeof(ib_uverbs_cmd_hdr) || size > Command::max_size) return -EINVAL;
  Command command;
  if (!command.copy_from(buffer, size)) return -EFAULT;
  Extras extras;
  if (const long error = prepare(command, extras)) return error;

  std::array<std::uint8_t, protocol::max_reply> reply;
  const protocol::Reply result = Link(hidden->file, identity)
                                     .call({.opcode = protocol::Opcode::write,
                                            .payload = command.bytes(),
                                            .attached = *extras.for_server,
                                            .room = reply});
  if (result.error == ENODEV) report_loss();
  if (result.error != 0) return result.error == ENODEV ? -EIO : -result.error;
  const long error =
      deliver(std::span(reply).first(std::min<std::size_t>(result.value, reply.size())),
              extras.for_program);
  return error != 0 ? error : static_cast<long>(size);
}

bool ring_qp_doorbell(int fd, const void* buffer, std::size_t size) {
  struct PostSend {
    ib_uverbs_cmd_hdr header;
    std::uint64_t response;
    std::uint32_t qp;
    std::array<std::uint32_t, 3> counts;
  } command{};
  const Hidden* hidden = size == sizeof command ? hidden_beside(fd) : nullptr;
  if (hidden == nullptr || buffer == nullptr) return false;
  std::memcpy(&command, buffer, sizeof command);
  Doorbells& doorbells = *hidden->doorbells;
  if (command.header.command != IB_USER_VERBS_CMD_POST_SEND || command.qp >= Doorbells::max_qps ||
      doorbells.is_allowed[command.qp] == 0) {
    return false;
  }
  const Link link(hidden->file);
  if (link.error() != 0) return false;
  doorbells.ring(command.qp);
  note_progress();
  return ring_doorbell(link) == 0;
}

void clear_unused_gid(std::string_view path, std::span<char> text) {
  constexpr std::string_view unused = "0000:0000:0000:0000:0000:0000:0000:0000\n";
  if (hidden_end != 0 && text.size() == unused.size() &&
      path.find("/gids/") != std::string_view::npos &&
      std::string_view(text.data(), text.size()).ends_with(unused.substr(unused.size() / 2))) {
    unused.copy(text.data(), text.size());
  }
}

void copy_uverbs(int original, int copy) {
  const Hidden* hidden = hidden_beside(original);
  if (hidden != nullptr && copy != original && owns_descriptor_table())
    put_beside(copy, hidden_copy_of(hidden->file));
}

void close_uverbs(unsigned first, unsigned last) {
  for (unsigned fd = first; fd <= last && fd < hidden_end; ++fd) {
    if (hidden_files[fd].doorbells == nullptr || !owns_descriptor_table()) continue;
    auto* start = reinterpret_cast<std::uint8_t*>(
        std::atomic_ref(hidden_files[fd].doorbells).exchange(nullptr));
    if (start == nullptr) continue;
    sys(SYS_munmap, start - Doorbells::offset, Doorbells::offset + sizeof(Doorbells));
    // A program that closes all descriptors may have closed it already.
    const int file = hidden_files[fd].file;
    if (is_uverbs_file(identify(file))) sys(SYS_close, file);
  }
}

}  // namespace shim
