#include "sim/inspect/trace/pcap.hpp"

#include <boost/crc.hpp>

namespace ibtwin::inspect {
namespace {

constexpr std::size_t lrh_size = 8;
constexpr std::size_t grh_size = 40;
constexpr std::size_t icrc_size = 4;
constexpr std::size_t bth_and_deth_size = 20;

void append_big(std::string& bytes, std::uint64_t value, unsigned size) {
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
}

void append_little(std::string& bytes, std::uint64_t value, unsigned size) {
  for (; size > 0; --size, value >>= 8U) bytes += static_cast<char>(value);
}

void append_lrh(std::string& bytes, const fabric::Envelope& envelope, unsigned lane) {
  constexpr unsigned bth_follows = 2;
  constexpr unsigned grh_follows = 3;
  append_big(bytes, lane << 4U, 1);
  append_big(bytes, unsigned{envelope.sl} << 4U | (envelope.global ? grh_follows : bth_follows), 1);
  append_big(bytes, raw(envelope.destination), 2);
  append_big(bytes, envelope.words(), 2);
  append_big(bytes, raw(envelope.source), 2);
}

void append_grh(std::string& bytes, const fabric::GlobalRoute& route) {
  constexpr unsigned ip_version = 6;
  constexpr unsigned bth_follows = 0x1b;
  append_big(bytes, ip_version << 28U | unsigned{route.traffic_class} << 20U | route.flow_label, 4);
  append_big(bytes, bth_and_deth_size + wire::Mad::size + icrc_size, 2);
  append_big(bytes, bth_follows, 1);
  append_big(bytes, route.hop_limit, 1);
  for (const Gid& gid : {route.source, route.destination}) {
    append_big(bytes, gid.prefix, 8);
    append_big(bytes, raw(gid.guid), 8);
  }
}

void append_bth_and_deth(std::string& bytes, const fabric::Envelope& envelope) {
  constexpr unsigned ud_send_only = 0x64;
  append_big(bytes, ud_send_only, 1);
  append_big(bytes, 0, 1);
  append_big(bytes, raw(envelope.p_key), 2);
  append_big(bytes, raw(envelope.destination_qp), 4);
  append_big(bytes, 0, 4);  // No receiver of datagrams looks at the sequence number.
  append_big(bytes, envelope.q_key, 4);
  append_big(bytes, raw(envelope.source_qp), 4);
}

/// The fields that a switch or router may change count as all ones (7.8.1).
std::uint32_t invariant_crc(std::string bytes, bool is_global) {
  const auto mask = [&](std::size_t index, unsigned bits) {
    bytes[index] = static_cast<char>(static_cast<unsigned char>(bytes[index]) | bits);
  };
  mask(0, 0xf0);  // VL
  if (is_global) {
    for (std::size_t index = 0; index < lrh_size; ++index) mask(index, 0xff);
    mask(lrh_size, 0x0f);  // TClass and FlowLabel
    for (std::size_t index = 1; index < 4; ++index) mask(lrh_size + index, 0xff);
    mask(lrh_size + 7, 0xff);  // HopLmt
  }
  mask(lrh_size + (is_global ? grh_size : 0) + 4, 0xff);  // The BTH's congestion bits
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

std::uint16_t variant_crc(const std::string& bytes) {  // 7.8.2
  return boost::crc<16, 0x100b, 0xffff, 0xffff, true, true>(bytes.data(), bytes.size());
}

}  // namespace

std::string pcap_header() {
  constexpr std::uint32_t nanosecond_magic = 0xa1b2'3c4d;
  constexpr unsigned link_type_erf = 197;
  std::string bytes;
  append_little(bytes, nanosecond_magic, 4);
  append_little(bytes, 2, 2);  // Version 2.4
  append_little(bytes, 4, 2);
  append_little(bytes, 0, 8);
  append_little(bytes, UINT16_MAX, 4);  // The longest record
  append_little(bytes, link_type_erf, 4);
  return bytes;
}

std::string wire_bytes(const fabric::Packet& packet, unsigned lane) {
  const fabric::Envelope& envelope = packet.envelope;
  std::string bytes;
  append_lrh(bytes, envelope, lane);
  if (envelope.global) append_grh(bytes, *envelope.global);
  append_bth_and_deth(bytes, envelope);
  bytes.append(packet.mad.bytes.begin(), packet.mad.bytes.end());
  append_little(bytes, invariant_crc(bytes, envelope.global.has_value()), icrc_size);
  append_little(bytes, variant_crc(bytes), 2);
  return bytes;
}

std::string pcap_record(const fabric::Packet& packet, unsigned lane, fabric::Time time) {
  constexpr std::uint64_t a_second = 1'000'000'000;
  constexpr unsigned erf_header_size = 16;
  constexpr unsigned erf_infiniband = 21;
  constexpr unsigned erf_varying_length = 0x04;
  const std::string whole = wire_bytes(packet, lane);
  const std::uint64_t seconds = static_cast<std::uint64_t>(time.count()) / a_second;
  const std::uint64_t nanoseconds = static_cast<std::uint64_t>(time.count()) % a_second;
  const std::size_t size = erf_header_size + whole.size();

  std::string bytes;
  for (const std::uint64_t field : {seconds, nanoseconds, size, size})
    append_little(bytes, field, 4);
  append_little(bytes, seconds << 32U | (nanoseconds << 32U) / a_second, 8);
  append_big(bytes, erf_infiniband, 1);
  append_big(bytes, erf_varying_length, 1);
  append_big(bytes, size, 2);
  append_big(bytes, 0, 2);  // Records lost before this one
  append_big(bytes, whole.size(), 2);
  return bytes + whole;
}

}  // namespace ibtwin::inspect
