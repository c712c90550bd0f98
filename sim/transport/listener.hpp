// The server's socket in the file system.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "sim/os/descriptor.hpp"
#include "sim/os/forced_exit.hpp"

namespace ibtwin::transport {

/// Only its user can connect. It replaces a dead server's socket, and nothing else.
class Listener {
 public:
  explicit Listener(std::string path);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { remove_file(); }

  [[nodiscard]] int fd() const { return *socket_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Empty, with errno set, if nobody is waiting or there is no room for them.
  [[nodiscard]] os::Descriptor accept() const;

 private:
  void clear_the_way() const;
  void remove_file() const;

  std::string path_;
  os::Descriptor socket_;
  ino_t inode_ = 0;
  std::optional<os::ExitCleanup> cleanup_;
};

}  // namespace ibtwin::transport
