#include "sim/inspect/trace/pcap.hpp"

#include <boost/crc.hpp>

namespace ibtwin::inspect {
namespace {

constexpr std::size_t lrh_size = wire::lrh::Header::size;
constexpr std::size_t grh_size = wire::grh::Header::size;
constexpr std::size_t vcrc_size = 2;

void append_big(std::string& bytes, std::uint64_t value, unsigned size) {
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
}

void append_little(std::string& bytes, std::uint64_t value, unsigned size) {
  for (; size > 0; --size, value >>= 8U) bytes += static_cast<char>(value);
}

template <std::size_t Size>
void append(std::string& bytes, const wire::Block<Size>& header) {
  bytes.append(header.bytes.begin(), header.bytes.end());
}

wire::lrh::Header local_header(const fabric::Envelope& envelope, unsigned lane, unsigned words) {
  namespace lrh = wire::lrh;
  lrh::Header header;
  header.set(lrh::lane, lane);
  header.set(lrh::sl, envelope.sl);
  header.set(lrh::next_header, envelope.global ? lrh::Next::grh : lrh::Next::bth);
  header.set(lrh::destination, envelope.destination);
  header.set(lrh::words, words);
  header.set(lrh::source, envelope.source);
  return header;
}

unsigned padding_of(std::size_t payload) { return -payload % 4; }

wire::bth::Header base_header(const fabric::Burst& burst, std::uint32_t packet) {
  namespace bth = wire::bth;
  const wire::TransportHeaders& headers = burst.headers;
  const wire::Position position = burst.position_of(packet);
  const bool is_request = headers.service == wire::Service::rc && !is_response(headers.operation);
  bth::Header header;
  header.set(bth::opcode, headers.opcode(position));
  header.set(bth::solicited, headers.is_solicited && position.is_last);
  header.set(bth::pad_count, padding_of(burst.payload_of(packet).size()));
  header.set(bth::p_key, burst.envelope.p_key);
  header.set(bth::destination_qp, burst.envelope.destination_qp);
  header.set(bth::ack_request, is_request && packet + 1 == burst.packets());
  header.set(bth::psn, headers.psn + packet);
  return header;
}

void append_extensions(std::string& bytes, const fabric::Burst& burst, wire::Position position) {
  const wire::TransportHeaders& headers = burst.headers;
  if (headers.service == wire::Service::ud) {
    wire::deth::Header header;
    header.set(wire::deth::q_key, burst.envelope.q_key);
    header.set(wire::deth::source_qp, burst.envelope.source_qp);
    append(bytes, header);
  }
  if (headers.has_reth(position)) {
    wire::reth::Header header;
    header.set(wire::reth::address, headers.address);
    header.set(wire::reth::r_key, headers.r_key);
    header.set(wire::reth::dma_length, headers.dma_length);
    append(bytes, header);
  }
  if (is_atomic(headers.operation)) {
    wire::atomic_eth::Header header;
    header.set(wire::atomic_eth::address, headers.address);
    header.set(wire::atomic_eth::r_key, headers.r_key);
    header.set(wire::atomic_eth::swap_or_add, headers.swap_or_add);
    header.set(wire::atomic_eth::compare, headers.compare);
    append(bytes, header);
  }
  if (headers.has_aeth(position)) {
    wire::aeth::Header header;
    header.set(wire::aeth::syndrome, headers.syndrome);
    header.set(wire::aeth::msn, headers.msn);
    append(bytes, header);
  }
  if (headers.operation == wire::Operation::atomic_acknowledge) {
    append_big(bytes, headers.original, wire::atomic_size);
  }
  if (headers.has_trailer(position)) append_big(bytes, headers.trailer_value, wire::trailer_size);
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

/// From the LRH to the VCRC (IBA vol. 1, 5.2), unless the payload is cut off.
std::string wire_bytes(const fabric::Burst& burst, std::uint32_t packet, unsigned lane,
                       std::size_t max_payload) {
  const fabric::Envelope& envelope = burst.envelope;
  std::string bytes;
  append(bytes, local_header(envelope, lane, burst.words_of(packet)));
  if (envelope.global) append(bytes, global_header(*envelope.global, burst.words_of(packet)));
  append(bytes, base_header(burst, packet));
  append_extensions(bytes, burst, burst.position_of(packet));
  const auto payload = burst.payload_of(packet);
  const auto kept = payload.first(std::min(payload.size(), max_payload));
  bytes.append(kept.begin(), kept.end());
  if (kept.size() < payload.size()) return bytes;
  bytes.append(padding_of(payload.size()), '\0');
  append_little(bytes, invariant_crc(bytes, envelope.global.has_value()), wire::icrc_size);
  append_little(bytes, variant_crc(bytes), vcrc_size);
  return bytes;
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

std::string pcap_record(const fabric::Packet& packet, unsigned lane, fabric::Time time) {
  // No receiver of datagrams looks at the sequence number.
  const fabric::Burst datagram{.envelope = packet.envelope,
                               .headers = {.service = wire::Service::ud},
                               .payload = packet.mad.bytes};
  return pcap_record(datagram, 0, lane, time, wire::Mad::size);
}

std::string pcap_record(const fabric::Burst& burst, std::uint32_t packet, unsigned lane,
                        fabric::Time time, std::size_t max_payload) {
  constexpr std::uint64_t a_second = 1'000'000'000;
  constexpr unsigned erf_header_size = 16;
  constexpr unsigned erf_infiniband = 21;
  constexpr unsigned erf_varying_length = 0x04;
  const std::string kept = wire_bytes(burst, packet, lane, max_payload);
  const std::size_t whole = std::size_t{4} * burst.words_of(packet) + vcrc_size;
  const std::uint64_t seconds = static_cast<std::uint64_t>(time.count()) / a_second;
  const std::uint64_t nanoseconds = static_cast<std::uint64_t>(time.count()) % a_second;
  const std::size_t size = erf_header_size + kept.size();

  std::string bytes;
  for (const std::uint64_t field : {seconds, nanoseconds, size, erf_header_size + whole})
    append_little(bytes, field, 4);
  append_little(bytes, seconds << 32U | (nanoseconds << 32U) / a_second, 8);
  append_big(bytes, erf_infiniband, 1);
  append_big(bytes, erf_varying_length, 1);
  append_big(bytes, size, 2);
  append_big(bytes, 0, 2);  // Records lost before this one
  append_big(bytes, whole, 2);
  return bytes + kept;
}

}  // namespace ibtwin::inspect
