// Arbitrary packets, from one host to the firmware and the agents of the others.
#include <tuple>

#include <endian.h>

#include "input.hpp"
#include "sim/fabric/packets/forwarding.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/simulation/simulation.hpp"

namespace {

using namespace ibtwin;

void register_for_all(host::UmadFile& file, unsigned mgmt_class, unsigned rmpp_version) {
  ib_user_mad_reg_req2 request{};
  request.qpn = wire::is_subnet_class(static_cast<wire::MgmtClass>(mgmt_class)) ? 0 : 1;
  request.mgmt_class = mgmt_class;
  request.mgmt_class_version = 1;
  request.oui = 1;
  request.rmpp_version = rmpp_version;
  request.method_mask[0] = request.method_mask[1] = UINT64_MAX;
  std::ignore = file.register_agent(request);
}

/// What the packets may answer: a long RMPP request with TID 1:0, from the first agent.
void start_transfer(host::UmadFile& file) {
  host::Header header{};
  header.timeout_ms = 500;
  header.retries = 2;
  header.qpn = htobe32(1);
  header.lid = htobe16(1);
  wire::Mad start = wire::make_request(wire::MgmtClass::administration, wire::Method::send, {});
  start.bytes[26] = 1;
  std::vector<std::uint8_t> bytes(2000);
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(start.bytes, &bytes[sizeof header]);
  std::ignore = file.write(bytes);
}

fabric::Packet packet_from(Input& input) {
  const std::uint8_t choice = input.byte();
  const QpNumber qp{choice & 1U};
  constexpr std::array lids{Lid{2}, Lid{3}, Lid::permissive, Lid{1}};  // The SA is at LID 1.
  fabric::Packet packet{.envelope = {.source = Lid{1},
                                     .destination = lids[choice >> 1U & 3U],
                                     .sl = static_cast<std::uint8_t>(choice >> 4U),
                                     .source_qp = qp,
                                     .destination_qp = qp,
                                     .q_key = gsi_q_key}};
  if ((choice & 8U) != 0)
    packet.envelope.global = {.destination = {default_subnet_prefix, Guid{0x100003}}};
  std::ranges::copy(input.bytes(input.byte() + 1), packet.mad.bytes.begin());
  return packet;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  simulation::Simulation simulation(two_hosts());
  simulation.start_manager();
  host::UmadFile file(simulation.kernel, simulation.kernel.ports(HostId{1})[0]);
  register_for_all(file, 0x03, 1);
  register_for_all(file, 0x30, 1);
  for (const unsigned raw_class : {0x01, 0x06, 0x07, 0x81}) register_for_all(file, raw_class, 0);
  start_transfer(file);

  fabric::Fabric& fabric = simulation.fabric;
  for (Input input(data, size); !input.empty();) {
    transmit(fabric, fabric[NodeId{0}].first_port, packet_from(input));
    fabric.run_for(input.pause());
  }
  return 0;
}
