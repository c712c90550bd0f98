#include "tests/unit/support/bench.hpp"

#include <endian.h>

#include <cstring>
#include <deque>

#include "sim/topology/formats/net/net_reader.hpp"

namespace ibtwin::test {
namespace {

namespace port_info = wire::port_info;

void route_to(fabric::Fabric& fabric, fabric::PortId target) {
  const unsigned lid = raw(fabric[target].lid());
  const bool is_switch = fabric.node_of(target).is_switch();
  std::deque<fabric::PortId> exits{is_switch ? target : fabric[target].peer};
  for (; !exits.empty(); exits.pop_front()) {
    if (exits.front() == fabric::PortId::none) continue;
    fabric::Node& node = fabric.node_of(exits.front());
    if (!node.is_switch() || node.linear_table[lid] != PortNumber::none) continue;
    node.linear_table.set(lid, fabric[exits.front()].number);
    node.switch_info.set(wire::switch_info::linear_top, static_cast<Lid>(fabric.node_count()));
    for (unsigned number = 1; number <= node.port_count; ++number) {
      exits.push_back(fabric[node.port(port_number(number))].peer);
    }
  }
}

}  // namespace

Bench::Bench(std::string_view net_file) : Simulation(topology::read_net_file(net_file, "bench")) {}

void Bench::activate() {
  for (const NodeId id : topology.nodes()) {
    const fabric::Node& node = fabric[id];
    fabric[node.first_port].info.set(port_info::lid, static_cast<Lid>(raw(id) + 1));
    fabric[node.first_port].info.set(port_info::sm_lid, Lid{1});
    route_to(fabric, node.first_port);
    for (unsigned number = node.first_number(); number <= node.port_count; ++number) {
      fabric::Port& each = fabric[node.port(port_number(number))];
      if (each.state() == wire::PortState::init)
        each.info.set(port_info::state, wire::PortState::active);
    }
  }
}

fabric::PortId Bench::port_id(const std::string& node, unsigned number) const {
  return fabric[topology.find(node).value()].port(port_number(number));
}

Program::Program(Bench& bench, const std::string& host, wire::MgmtClass kind, wire::Method method,
                 unsigned rmpp_version, unsigned umad, host::Process opener)
    : bench_(bench),
      file_(bench.kernel, bench.kernel.ports(bench.hosts.find(host)).at(umad), nullptr,
            std::move(opener)),
      qp_(wire::is_subnet_class(kind) ? QpNumber::smi : QpNumber::gsi) {
  ib_user_mad_reg_req2 request{};
  request.qpn = raw(qp_);
  request.mgmt_class = raw(kind);
  request.mgmt_class_version = kind == wire::MgmtClass::administration ? 2 : 1;
  request.oui = wire::has_oui(kind) ? 0x001405 : 0;
  request.rmpp_version = static_cast<std::uint8_t>(rmpp_version);
  if (method != wire::Method{}) request.method_mask[0] = std::uint64_t{1} << raw(method);
  if (const std::errc error = file_.register_agent(request); error != host::ok) {
    throw std::system_error(std::make_error_code(error), "register");
  }
  id_ = request.id;
}

std::errc Program::send(host::Bytes mad, Addressed to) {
  host::Header header{};
  header.id = id_;
  header.timeout_ms = to.timeout_ms;
  header.retries = to.retries;
  header.qpn = htobe32(raw(qp_));
  header.lid = htobe16(raw(to.lid));
  header.sl = to.sl;
  header.pkey_index = to.p_key_index;
  std::vector<std::uint8_t> bytes(sizeof header + mad.size());
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(mad, bytes.begin() + sizeof header);
  const std::errc error = file_.write(bytes);
  bench_.advance();
  return error;
}

std::optional<host::Message> Program::receive() {
  if (file_.front() == nullptr) return std::nullopt;
  host::Message message = *file_.front();
  file_.pop();
  return message;
}

std::optional<wire::Mad> Program::ask(wire::Mad request, Addressed to) {
  request.set(wire::mad::tid, ++last_tid_);
  to.timeout_ms = 100;
  if (const std::errc error = send(request, to); error != host::ok) {
    throw std::system_error(std::make_error_code(error), "write");
  }
  if (file_.front() == nullptr) bench_.advance(100ms);
  const auto message = receive();
  return message && message->header.status == 0 ? std::optional(message->mad) : std::nullopt;
}

wire::Mad directed(wire::Method method, wire::Attribute attribute,
                   std::initializer_list<unsigned> path, std::uint32_t modifier) {
  wire::Mad smp = wire::make_request(wire::MgmtClass::directed, method, attribute);
  smp.set(wire::mad::modifier, modifier);
  smp.set(wire::smp::dr_slid, Lid::permissive);
  smp.set(wire::smp::dr_dlid, Lid::permissive);
  unsigned hops = 0;
  for (const unsigned exit : path) smp.set(wire::smp::initial_path[++hops], port_number(exit));
  smp.set(wire::smp::hop_count, hops);
  return smp;
}

}  // namespace ibtwin::test
