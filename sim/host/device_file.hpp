// An open device file: Linux's struct file_operations. It knows nothing of how a call was caught.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "sim/host/file_rules.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

class Kernel;
namespace verbs {
class Client;
}

using Bytes = std::span<const std::uint8_t>;

/// Calls give the errno that Linux gives, or this.
inline constexpr std::errc ok{};

template <class T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

struct Process {
  /// 0 for the simulator's own files.
  int pid = 0;
  std::string name;
};

/// One write or ioctl.
struct FileCall {
  /// What was written, or what the ioctl's argument points to.
  Bytes argument;
  /// A descriptor that the program sent along, or -1. It stays open only during the call. This
  /// layer does no I/O, so a file can only hand it on to an interface that the transport supplies.
  int descriptor = -1;
  /// What Linux would copy back into the program's memory. It is sent even if the call fails.
  std::vector<std::uint8_t> reply;
};

/// What one read returns, in two parts so that they need not be joined first.
struct MessageBytes {
  Bytes header;
  Bytes body;

  [[nodiscard]] std::size_t size() const { return header.size() + body.size(); }
};

/// A file polls readable while a message is unread, and always writable. For what a read does with
/// a message, see file_rules.hpp.
class DeviceFile {
 public:
  /// Whoever carries the messages to the program. It must outlive the file.
  class Reader {
   public:
    virtual ~Reader() = default;
    /// Called after the queue has changed, other than by pop(). It may look at the file and pop
    /// from it, but do nothing else with the fabric.
    virtual void on_message() = 0;
    /// How many messages it has popped that the program has not read yet.
    [[nodiscard]] virtual std::size_t unread() const = 0;
  };

  DeviceFile() = default;
  DeviceFile(const DeviceFile&) = delete;
  DeviceFile& operator=(const DeviceFile&) = delete;
  /// The program's last close.
  virtual ~DeviceFile() = default;

  /// The device whose removal takes the file from its program, or null.
  [[nodiscard]] virtual const topology::Device* device() const = 0;
  /// They may change with any call.
  [[nodiscard]] virtual SizeLimits limits() const { return {}; }

  /// That device has gone. The file is destroyed next.
  virtual void on_removal() {}

  virtual std::errc write(FileCall& /*call*/) { return std::errc::invalid_argument; }
  virtual std::errc ioctl(unsigned /*request*/, FileCall& /*call*/) {
    return std::errc::inappropriate_io_control_operation;
  }

  [[nodiscard]] virtual std::size_t queued() const { return 0; }
  /// The oldest message, good until the queue changes. A file that hands its events out through a
  /// command, and not through read(), counts them in queued() and gives nothing here.
  [[nodiscard]] virtual std::optional<MessageBytes> peek() const { return std::nullopt; }
  /// Needs a message that peek() has given.
  virtual void pop() {}
  /// The program has offered `room` for its message number `sequence`, which needs `size`.
  virtual void note_short_read(std::uint32_t /*sequence*/, std::size_t /*size*/,
                               std::size_t /*room*/) {}
};

struct OpenRequest {
  HostId host{};
  FileKind kind{};
  /// The N of umadN.
  unsigned index = 0;
  Process opener;
  DeviceFile::Reader* reader = nullptr;
  /// Only for uverbs. It must outlive the file too.
  verbs::Client* client = nullptr;
};

struct Opened {
  /// Null if there is an error.
  std::unique_ptr<DeviceFile> file;
  /// EAGAIN means that another program holds the file, and that its close will free it.
  std::errc error = ok;
};

Opened open_device_file(Kernel& kernel, const OpenRequest& request);

}  // namespace ibtwin::host
