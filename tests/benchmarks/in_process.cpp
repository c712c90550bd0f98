// Round trips a second with no shim and no server: madrate's five hops, on the 612-node fat tree.
#include <fmt/format.h>

#include <chrono>

#include "sim/host/mad/umad_file.hpp"
#include "sim/simulation/simulation.hpp"
#include "sim/topology/generators/generators.hpp"
#include "sim/transport/frames.hpp"

namespace {

using namespace ibtwin;

struct Request {
  host::Header header{.timeout_ms = 2000, .lid = 0xffff};
  wire::Mad mad;
};

Request get_node_info(std::initializer_list<unsigned> route) {
  Request request;
  wire::Mad& mad = request.mad;
  mad.set(wire::mad::base_version, 1);
  mad.set(wire::mad::mgmt_class, wire::MgmtClass::directed);
  mad.set(wire::mad::class_version, 1);
  mad.set(wire::mad::method, wire::Method::get);
  mad.set(wire::mad::attribute, wire::Attribute{0x11});
  mad.set(wire::smp::dr_slid, Lid::permissive);
  mad.set(wire::smp::dr_dlid, Lid::permissive);
  unsigned hops = 0;
  for (const unsigned port : route) mad.set(wire::smp::initial_path[++hops], port_number(port));
  mad.set(wire::smp::hop_count, hops);
  return request;
}

double round_trips_a_second() {
  constexpr unsigned count = 500'000;
  simulation::Simulation simulation(topology::generate("fat-tree3", {{"k", "12"}}));
  host::UmadFile file(simulation.kernel, simulation.kernel.ports(HostId{}).front());
  ib_user_mad_reg_req2 agent{.mgmt_class = raw(wire::MgmtClass::directed), .mgmt_class_version = 1};
  if (file.register_agent(agent) != host::ok) throw Error("cannot register an agent");

  Request request = get_node_info({1, 7, 7, 2, 1});
  const auto start = std::chrono::steady_clock::now();
  for (unsigned tid = 1; tid <= count; ++tid) {
    request.mad.set(wire::mad::tid, tid);
    if (file.write(transport::bytes_of(request)) != host::ok) throw Error("a write failed");
    simulation.fabric.run_for({});
    const host::Message* response = file.front();
    if (response == nullptr || response->header.status != 0) throw Error("a response is missing");
    file.pop();
  }
  return count / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main() try {
  fmt::print("{:.0f}\n", round_trips_a_second());
} catch (const std::exception& error) {
  fmt::print(stderr, "in_process: {}\n", error.what());
  return 1;
}
