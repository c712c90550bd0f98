// Between the address in a umad header and the headers of a packet.
#pragma once

#include "sim/host/devices.hpp"
#include "sim/host/mad/umad.hpp"

namespace ibtwin::host {

/// Whether Linux can make an address handle of the header.
std::errc check_address(const fabric::Port& port, const Header& header, bool is_ethernet);

fabric::Envelope envelope_for(const fabric::Port& port, QpNumber source, const Header& header);

/// Fills in the address alone.
Header header_for(const fabric::Port& port, const fabric::Arrival& arrival);

}  // namespace ibtwin::host
