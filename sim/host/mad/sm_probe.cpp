#include "sim/host/mad/sm_probe.hpp"

#include <algorithm>

#include "sim/host/mad/agent.hpp"
#include "sim/host/mad/umad_file.hpp"

namespace ibtwin::host {
namespace {

/// No agent gets this upper half.
constexpr std::uint64_t probe_tid = UINT64_MAX;
constexpr std::chrono::milliseconds first_pause{20};
constexpr std::chrono::seconds last_pause{2};

wire::Mad question() {
  wire::Mad smp =
      wire::make_request(wire::MgmtClass::directed, wire::Method::get, wire::smp::sm_info);
  smp.set(wire::mad::tid, probe_tid);
  smp.set(wire::smp::dr_slid, Lid::permissive);
  smp.set(wire::smp::dr_dlid, Lid::permissive);
  return smp;
}

}  // namespace

SmProbe::SmProbe(MadPort& port) : Timer(port.clock()), port_(port) { port_.probe = this; }
SmProbe::~SmProbe() { port_.probe = nullptr; }

/// Until a program holds the issm file, the agent may be the built-in manager's.
Agent* SmProbe::find_sm() const { return port_.is_sm() ? port_.find_agent(question()) : nullptr; }

int SmProbe::pid() const {
  const Agent* agent = find_sm();
  return agent != nullptr ? agent->file().opener_pid() : 0;
}

void SmProbe::ask() {
  Agent* agent = find_sm();
  if (agent == nullptr) {
    state_.reset();
    is_owed_ = false;
  } else if (!std::exchange(is_owed_, true)) {
    const fabric::Envelope local{
        .source = Lid::permissive, .destination = Lid::permissive, .origin = port_.id()};
    agent->hand_over(
        {.port = port_.id(), .entry = port_.port().number, .packet = {local, question()}});
  }
}

void SmProbe::forget() {
  state_.reset();
  is_owed_ = false;
  has_configured_ = false;
}

bool SmProbe::has_requests() const {
  return std::ranges::any_of(port_.tid_owners().all(), [&](const auto& owner) {
    const Agent& agent = *owner.second;
    return &agent.port() == &port_ && agent.registration().qp == QpNumber::smi && agent.has_sends();
  });
}

bool SmProbe::takes(const wire::Mad& smp) {
  if (smp.get(wire::mad::tid) == probe_tid && wire::is_response(smp)) {
    state_ = smp.part<wire::SmpData>(wire::smp::data_offset).get(wire::sm_info::state);
    smps_at_answer_ = smps_;
    is_owed_ = false;
    return true;
  }
  ++smps_;
  if (smp.get(wire::mad::method) == wire::Method::set &&
      smp.get(wire::mad::attribute) == wire::smp::port_info)
    has_configured_ = true;
  // A program that is still starting may have dropped the question.
  if (!state_) is_owed_ = false;
  if (pause_ != first_pause) start(pause_ = first_pause);
  return false;
}

void SmProbe::on_expiry() {
  ask();
  pause_ *= 10;
  if (pause_ <= last_pause) start(pause_);
}

}  // namespace ibtwin::host
