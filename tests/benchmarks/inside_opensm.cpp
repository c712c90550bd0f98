// A yardstick for `opensm -o`: the whole fabric inside OpenSM's own process, in place of
// libibumad's calls. No MAD meets a system call, a ring or another process, so what time remains
// is OpenSM's and the fabric's. It is preloaded before the shim, which still serves sysfs.
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "sim/host/mad/umad_file.hpp"
#include "sim/simulation/simulation.hpp"
#include "sim/twin/load_topology.hpp"

namespace {

using namespace ibtwin;

struct Written {
  host::Header header;
  wire::Mad mad;
};

simulation::Simulation* simulated;
host::UmadFile* file;

// OpenSM sends SMPs from one thread, receives in another, and has far fewer than these under way.
std::array<Written, 1024> responses;
std::atomic<std::uint32_t> answered;
std::uint32_t received;
/// The futex. Were that `answered`, a late wake-up for the last response could clear this just
/// before the sleep, and none would come for the next.
std::atomic<std::uint32_t> is_asleep;

/// They are never destroyed, since OpenSM's threads may outlive main.
void load_fabric() {
  simulated = new simulation::Simulation(twin::load_topology({.name = std::getenv("FABRIC_FILE")}));
  file = new host::UmadFile(simulated->kernel, simulated->kernel.ports(HostId{}).front());
}

void sleep_until_answered() {
  is_asleep = 1;
  if (answered != received) return;
  // OpenSM ends its receiver by cancelling it.
  int before = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &before);
  syscall(SYS_futex, &is_asleep, FUTEX_WAIT_PRIVATE, 1, nullptr);
  pthread_setcanceltype(before, &before);
}

}  // namespace

extern "C" int umad_register(int /*port*/, int mgmt_class, int version, std::uint8_t /*rmpp*/,
                             long* /*methods*/) {
  if (simulated == nullptr) load_fabric();
  const auto kind = static_cast<wire::MgmtClass>(mgmt_class);
  ib_user_mad_reg_req2 agent{.qpn = wire::is_subnet_class(kind) ? 0U : 1U,
                             .mgmt_class = raw(kind),
                             .mgmt_class_version = static_cast<std::uint8_t>(version)};
  return file->register_agent(agent) == host::ok ? static_cast<int>(agent.id) : -1;
}

extern "C" int umad_unregister(int /*port*/, int /*agent*/) { return 0; }

extern "C" int umad_send(int /*port*/, int agent, Written* request, int /*length*/, int timeout_ms,
                         int retries) {
  request->header.id = agent;
  request->header.timeout_ms = timeout_ms;
  request->header.retries = retries;
  if (file->write({reinterpret_cast<std::uint8_t*>(request), sizeof *request}) != host::ok)
    return -1;
  simulated->fabric.run_for({});
  for (; const host::Message* response = file->front(); file->pop()) {
    responses[answered % responses.size()] = {.header = response->header, .mad = response->mad};
    ++answered;
  }
  if (is_asleep.exchange(0) != 0) syscall(SYS_futex, &is_asleep, FUTEX_WAKE_PRIVATE, 1);
  return 0;
}

extern "C" int umad_recv(int /*port*/, Written* response, int* length, int /*timeout_ms*/) {
  while (answered == received) sleep_until_answered();
  *response = responses[received++ % responses.size()];
  *length = wire::Mad::size;
  return static_cast<int>(response->header.id);
}
