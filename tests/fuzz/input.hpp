// What the targets that drive a simulation share.
#pragma once

#include <chrono>
#include <cstring>
#include <span>

#include "sim/topology/formats/net/net_reader.hpp"

/// Takes a fuzzer's bytes from the front. Past their end, all are zero.
class Input {
 public:
  Input(const std::uint8_t* data, std::size_t size) : rest_(data, size) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::span<const std::uint8_t> bytes(std::size_t count) {
    const auto taken = rest_.first(std::min(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  std::uint8_t byte() { return empty() ? 0 : bytes(1)[0]; }

  /// Up to 65 s, which is past every timer of the MAD layer.
  std::chrono::milliseconds pause() {
    const unsigned root = byte();
    return std::chrono::milliseconds(root * root);
  }

 private:
  std::span<const std::uint8_t> rest_;
};

inline const ibtwin::topology::Topology& two_hosts() {
  static const auto topology = ibtwin::topology::read_net_file(R"(
Hca 1 "a"
[1] "s"[1] # lid 1 lmc 0
Hca 2 "b"
[1] "s"[2] # lid 2 lmc 0
Switch 4 "s" # "s" enhanced port 0 lid 3 lmc 0
[1] "a"[1]
[2] "b"[1]
)",
                                                               "two hosts");
  return topology;
}
