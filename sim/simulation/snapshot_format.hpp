// What the writer and the reader of snapshots share. Files depend on it, so it may only grow.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/fabric/port.hpp"

namespace ibtwin::simulation {

/// Of all forwarding tables together, unpacked. A fat tree that uses all LIDs has 180 MiB.
inline constexpr std::size_t max_table_bytes = std::size_t{512} << 20U;

/// The values that a port of a snapshot takes from the port before it, unless it states its own.
struct SavedLink {
  wire::SmpData info;
  bool plugged = false;
  Rates supported;
  Rates enabled;
  Rate rate;
  fabric::Fec fec;
  /// An index into "port_tables".
  std::size_t tables = 0;
};

using Bytes = std::vector<std::uint8_t>;

/// Each entry with its highest byte first.
template <class Entry>
Bytes to_bytes(std::span<const Entry> entries) {
  Bytes bytes(entries.size_bytes());
  std::uint8_t* next = bytes.data();
  for (const Entry entry : entries) {
    for (unsigned shift = sizeof(Entry) * 8; shift > 0; shift -= 8)
      *next++ = static_cast<std::uint8_t>(static_cast<std::uint64_t>(entry) >> (shift - 8));
  }
  return bytes;
}

template <class Entry>
std::vector<Entry> from_bytes(const Bytes& bytes) {
  if (bytes.size() % sizeof(Entry) != 0) throw Error("a table ends within an entry");
  std::vector<Entry> entries(bytes.size() / sizeof(Entry));
  const std::uint8_t* next = bytes.data();
  for (Entry& entry : entries) {
    std::uint64_t value = 0;
    for (unsigned count = 0; count < sizeof(Entry); ++count) value = value << 8U | *next++;
    entry = static_cast<Entry>(value);
  }
  return entries;
}

std::string to_hex(std::span<const std::uint8_t> bytes);
Bytes from_hex(std::string_view digits);

/// In zlib's format, except that nothing stays nothing.
Bytes pack(const Bytes& bytes);
/// Throws Error if the data is damaged, or unpacks to more than `max_size`.
Bytes unpack(const Bytes& packed, std::size_t max_size);

/// A CRC-32 of the state, as JSON without white space and with sorted keys, and then of the nodes
/// and cables. Descriptions stay out, since a node name map may replace them.
class Checksum {
 public:
  void add(std::string_view text);
  [[nodiscard]] std::string finish(const topology::Topology& topology) &&;

 private:
  unsigned long crc_ = 0;
};

}  // namespace ibtwin::simulation
