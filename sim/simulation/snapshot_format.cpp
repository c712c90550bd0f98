#include "sim/simulation/snapshot_format.hpp"

#include <fmt/compile.h>
#include <zlib.h>

#include <array>

namespace ibtwin::simulation {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

}  // namespace

std::string to_hex(std::span<const std::uint8_t> bytes) {
  std::string digits(2 * bytes.size(), '\0');
  char* next = digits.data();
  for (const std::uint8_t byte : bytes) {
    *next++ = hex_digits[byte >> 4U];
    *next++ = hex_digits[byte & 0xfU];
  }
  return digits;
}

Bytes from_hex(std::string_view digits) {
  static constexpr auto values = [] {
    std::array<unsigned, 256> all{};
    all.fill(0x100);
    for (unsigned value = 0; value < 16; ++value)
      all[static_cast<unsigned char>(hex_digits[value])] = value;
    return all;
  }();
  if (digits.size() % 2 != 0) throw Error("a table ends within an entry");
  Bytes bytes(digits.size() / 2);
  const auto* next = reinterpret_cast<const unsigned char*>(digits.data());
  for (std::uint8_t& byte : bytes) {
    const unsigned value = values[next[0]] << 4U | values[next[1]];
    if (value > UINT8_MAX) throw Error("a table is not hexadecimal");
    byte = static_cast<std::uint8_t>(value);
    next += 2;
  }
  return bytes;
}

Bytes pack(const Bytes& bytes) {
  if (bytes.empty()) return {};
  uLongf size = compressBound(bytes.size());
  Bytes packed(size);
  if (compress2(packed.data(), &size, bytes.data(), bytes.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

Bytes unpack(const Bytes& packed, std::size_t max_size) {
  if (packed.empty()) return {};
  // zlib packs no tighter than this.
  constexpr std::size_t best_ratio = 1032;
  uLongf size = std::min(max_size, packed.size() * best_ratio);
  Bytes bytes(size);
  if (uncompress(bytes.data(), &size, packed.data(), packed.size()) != Z_OK)
    throw Error("a table is too long, or cannot be unpacked");
  bytes.resize(size);
  return bytes;
}

void Checksum::add(std::string_view text) {
  crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

std::string Checksum::finish(const topology::Topology& topology) && {
  fmt::memory_buffer text;
  for (const NodeId id : topology.nodes()) {
    const topology::Node& node = topology.node(id);
    text.clear();
    fmt::format_to(fmt::appender(text), FMT_COMPILE("\n{} {} {} {} {} {} {}"), node.id,
                   raw(node.type), raw(node.guid), raw(node.system_image_guid), node.vendor_id,
                   node.device_id, node.enhanced_port0);
    for (unsigned number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
      const topology::End peer = topology.peer({id, port_number(number)}).value_or(topology::End{});
      fmt::format_to(fmt::appender(text), FMT_COMPILE(" {} {} {}:{}"), raw(node.ports[number].guid),
                     name(node.ports[number].enabled.best()), raw(peer.node), raw(peer.port));
    }
    add({text.data(), text.size()});
  }
  return fmt::format("{:08x}", crc_);
}

}  // namespace ibtwin::simulation
