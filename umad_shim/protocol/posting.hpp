// Which writes to a umad file are certain to succeed, so that their caller need not wait.
//
// Linux accepts or refuses a Get or Set for a few of its fields alone, its "shape", and for whether
// its TID is in use. So a write succeeds if it has a new TID and the shape of one that succeeded.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace ibtwin::protocol {

inline constexpr std::size_t mad_size = 256;
inline constexpr std::uint32_t max_agents = 32;

class UmadWrite {
 public:
  UmadWrite(std::span<const std::uint8_t> bytes, std::size_t header_size)
      : bytes_(bytes), mad_(header_size) {}

  /// Whether it is of a class that firmware answers: subnet or performance management. The other
  /// functions need that.
  [[nodiscard]] bool is_for_firmware() const {
    return bytes_.size() >= mad_ + tid_low + 4 && agent() < max_agents &&
           (at(mgmt_class) == subnet || at(mgmt_class) == directed ||
            at(mgmt_class) == performance);
  }

  [[nodiscard]] std::uint32_t agent() const {
    std::uint32_t id = 0;
    std::memcpy(&id, bytes_.data(), sizeof id);
    return id;
  }

  [[nodiscard]] std::uint32_t tid() const {
    std::uint32_t value = 0;
    for (std::size_t index = 0; index < 4; ++index) value = value << 8U | at(tid_low + index);
    return value;
  }

  /// Its class and, for a directed route, its first port. Zero if more than that decides its fate.
  [[nodiscard]] std::uint32_t shape() const {
    if (bytes_.size() != mad_ + mad_size || bytes_[grh_present] != 0) return 0;
    if (at(method) != get && at(method) != set) return 0;
    if (at(mgmt_class) != directed) return at(mgmt_class);
    const bool leaves_port = (at(direction) & returning) == 0 && at(hop_pointer) == 0 &&
                             at(hop_count) > 0 && at(hop_count) <= max_hops &&
                             at(dr_slid) == permissive && at(dr_slid + 1) == permissive;
    return leaves_port ? at(first_port) << 8U | directed : 0;
  }

 private:
  // The shim links nothing of ours, so it cannot take these from sim/wire.
  static constexpr std::size_t grh_present = 32;
  static constexpr std::size_t mgmt_class = 1, method = 3, direction = 4, hop_pointer = 6,
                               hop_count = 7, tid_low = 12, dr_slid = 32, first_port = 129;
  static constexpr unsigned subnet = 0x01, performance = 0x04, directed = 0x81, get = 0x01,
                            set = 0x02, returning = 0x80, max_hops = 63, permissive = 0xff;

  [[nodiscard]] unsigned at(std::size_t offset) const { return bytes_[mad_ + offset]; }

  std::span<const std::uint8_t> bytes_;
  std::size_t mad_;
};

}  // namespace ibtwin::protocol
