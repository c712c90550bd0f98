#include "sim/wire/packet_headers.hpp"

namespace ibtwin::wire {
namespace {

/// Sends and writes each have six opcodes in a row: first, middle, last, last with immediate data,
/// only, and only with immediate data.
unsigned place_in_series(Position position, Trailer trailer) {
  if (!position.is_last) return position.is_first ? 0 : 1;
  return (position.is_first ? 4 : 2) + (trailer == Trailer::immediate ? 1 : 0);
}

/// The lower five bits of the opcode (table 38).
unsigned code_of(Operation operation, Position position, Trailer trailer) {
  switch (operation) {
    case Operation::send:
      if (position.is_last && trailer == Trailer::invalidate) {
        return position.is_first ? 0x17 : 0x16;
      }
      return place_in_series(position, trailer);
    case Operation::rdma_write: return 0x06 + place_in_series(position, trailer);
    case Operation::read_request: return 0x0c;
    case Operation::read_response:
      if (position.is_first) return position.is_last ? 0x10 : 0x0d;
      return position.is_last ? 0x0f : 0x0e;
    case Operation::acknowledge: return 0x11;
    case Operation::atomic_acknowledge: return 0x12;
    case Operation::compare_swap: return 0x13;
    case Operation::fetch_add: return 0x14;
  }
  return 0;
}

}  // namespace

std::uint8_t TransportHeaders::opcode(Position position) const {
  return static_cast<std::uint8_t>(raw(service) | code_of(operation, position, trailer));
}

unsigned TransportHeaders::extension_size(Position position) const {
  unsigned size = 0;
  if (service == Service::ud) size += deth::Header::size;
  if (has_reth(position)) size += reth::Header::size;
  if (is_atomic(operation)) size += atomic_eth::Header::size;
  if (has_aeth(position)) size += aeth::Header::size;
  if (operation == Operation::atomic_acknowledge) size += atomic_size;
  if (has_trailer(position)) size += trailer_size;
  return size;
}

}  // namespace ibtwin::wire
