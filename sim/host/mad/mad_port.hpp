// One port's QP0 and QP1: who gets which MAD.
#pragma once

#include <unordered_map>
#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/host/mad/umad.hpp"

namespace ibtwin::host {

class Agent;
class Kernel;
class SmProbe;

/// A host's agents, by the number that each puts in the upper half of its requests' TIDs.
class TidOwners {
 public:
  std::uint32_t add(Agent& agent);
  void remove(std::uint32_t number) { agents_.erase(number); }
  [[nodiscard]] Agent* find(std::uint32_t number) const;
  [[nodiscard]] const std::unordered_map<std::uint32_t, Agent*>& all() const { return agents_; }

 private:
  std::unordered_map<std::uint32_t, Agent*> agents_;
  std::uint32_t last_ = 0;
};

class MadPort {
 public:
  MadPort(Kernel& kernel, fabric::PortId id, bool is_ethernet, TidOwners& tid_owners);

  [[nodiscard]] Kernel& kernel() const { return kernel_; }
  [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
  [[nodiscard]] fabric::PortId id() const { return id_; }
  [[nodiscard]] const TidOwners& tid_owners() const { return tid_owners_; }
  [[nodiscard]] fabric::Clock& clock() const { return fabric_.clock(); }
  [[nodiscard]] const fabric::Port& port() const { return fabric_[id_]; }
  [[nodiscard]] bool is_switch() const { return fabric_.node_of(id_).is_switch(); }
  [[nodiscard]] bool is_ethernet() const { return is_ethernet_; }

  /// Whether an agent may be added with this registration.
  [[nodiscard]] std::errc admit(const Registration& wanted) const;
  /// Gives the agent its half of the TID.
  std::uint32_t add(Agent& agent);
  void remove(Agent& agent);

  /// Whether a program holds the issm file. The built-in manager sets IsSM without it.
  [[nodiscard]] bool is_sm() const { return is_sm_; }
  void set_sm(bool is_sm);

  void transmit(const fabric::Packet& packet);
  /// Sends a MAD of the kernel's own back the way that `cause` came.
  void reply(const fabric::Arrival& cause, const wire::Mad& mad);
  /// For a directed SMP whose route ends on the port that sends it.
  void handle_locally(const wire::Mad& smp, std::uint16_t p_key_index);
  void receive(const fabric::Arrival& arrival);
  /// The agent that would get this MAD, or null.
  [[nodiscard]] Agent* find_agent(const wire::Mad& mad) const;

  /// Null unless an SM on this port is being watched.
  SmProbe* probe = nullptr;

 private:
  [[nodiscard]] std::errc check_ownership(const Registration& wanted) const;

  Kernel& kernel_;
  fabric::Fabric& fabric_;
  fabric::PortId id_;
  bool is_ethernet_;
  bool is_sm_ = false;
  TidOwners& tid_owners_;
  /// The agents that hold methods or an OUI. Most agents hold neither.
  std::vector<Agent*> servers_;
};

}  // namespace ibtwin::host
