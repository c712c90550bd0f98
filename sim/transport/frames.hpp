// Sending and receiving the protocol's frames. Nothing here waits.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/host/device_file.hpp"
#include "sim/os/descriptor.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::transport {

using host::Bytes;
using host::bytes_of;

inline Bytes bytes_in(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

os::Descriptor new_socket(int flags = 0);

class Frame {
 public:
  enum class Outcome : std::uint8_t { received, nothing_yet, closed };

  /// What does not fit is cut off.
  Outcome receive(int socket);

  [[nodiscard]] Bytes bytes() const { return Bytes(buffer_).first(size_); }
  /// Whether it starts with a Request of this protocol's version.
  [[nodiscard]] bool is_request() const;
  /// The next three need a request.
  [[nodiscard]] protocol::Request request() const;
  [[nodiscard]] Bytes payload() const { return bytes().subspan(sizeof(protocol::Request)); }
  /// Empty unless the payload has that size.
  template <class T>
  [[nodiscard]] std::optional<T> argument() const {
    if (payload().size() != sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, payload().data(), sizeof value);
    return value;
  }
  [[nodiscard]] const os::Descriptor& attached() const { return attached_; }

 private:
  std::array<std::uint8_t, sizeof(protocol::Request) + protocol::max_inline> buffer_;
  std::size_t size_ = 0;
  os::Descriptor attached_;
};

/// Empty unless it is a memfd of a size we accept. Reading anything else might wait for ever.
std::vector<std::uint8_t> contents_of(int memfd);
/// False if it is no memfd, or memory has run out.
[[nodiscard]] bool fill_memfd(int memfd, Bytes first, Bytes second = {});
/// Throws Error if memory or descriptors have run out.
os::Descriptor memfd_with(Bytes bytes);

/// Gives 0 or an errno. At most two parts.
[[nodiscard]] int send_frame(int socket, std::initializer_list<Bytes> parts, int attached = -1);
[[nodiscard]] int send_reply(int socket, protocol::Reply reply, std::string_view text = {},
                             int attached = -1);

}  // namespace ibtwin::transport
