// The verbs of every host: their adapters, and the order in which QPs get to send.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/host/verbs/adapter.hpp"

namespace ibtwin::host {

class CallFaults;
class Findings;

namespace verbs {

/// Programs enter through UverbsFile, which it must outlive.
///
/// A burst reaches its responder, and the acknowledgement comes back, all within the call that
/// sends it. So receiving never sends a request: it only asks for a turn here.
class Stack final : public fabric::DataSide, private fabric::Timer {
 public:
  /// Attaches itself to the fabric.
  Stack(const topology::Topology& topology, const topology::Hosts& hosts, fabric::Fabric& fabric,
        Findings& findings, const CallFaults& call_faults);

  [[nodiscard]] const topology::Topology& topology() const { return topology_; }
  [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
  [[nodiscard]] Findings& findings() const { return findings_; }
  [[nodiscard]] const CallFaults& call_faults() const { return call_faults_; }
  /// Must follow a change of the host's call faults.
  void review_faults(HostId host) const;

  /// The watcher hears what note_port_change does.
  void watch_ports(std::function<void(fabric::PortId, bool)> watcher) {
    port_watcher_ = std::move(watcher);
  }

  /// Objects that exist already stay. Of several values for one limit, the lowest counts.
  void lower_limit(unsigned fault_id, NodeId node, Limit limit, std::uint64_t value);
  void restore_limit(unsigned fault_id) { lowered_.erase(fault_id); }
  [[nodiscard]] std::uint64_t limit(NodeId node, Limit limit) const;

  Adapter& adapter(const topology::Device& device);
  /// By device and number.
  [[nodiscard]] std::vector<QueuePair*> qps(HostId host) const;
  /// A QP of the port's adapter or of one of its virtual functions, or null.
  [[nodiscard]] QueuePair* find(fabric::PortId port, QpNumber number) const;
  /// The QP that the burst is about, or null if it has gone.
  [[nodiscard]] QueuePair* requester_of(const fabric::Burst& burst) const;

  /// By default a timer runs all turns before simulated time moves on. Under a real clock that
  /// could starve everything else, so its owner then calls take_turns() itself.
  void leave_turns_to_owner() { owner_takes_turns_ = true; }
  [[nodiscard]] bool has_turns() const { return !waiting_.empty(); }
  /// Does a bounded amount of work.
  void take_turns();
  void request_turn(QueuePair& qp);
  void cancel_turn(QueuePair& qp);

  [[nodiscard]] Copier& copier() { return copier_; }
  /// Room for the payload of the one burst that is being sent.
  [[nodiscard]] WritableBytes payload_buffer(std::size_t size);
  /// Tells the requester that an adapter has ignored its burst, or the answer to it.
  void note_ignored(fabric::PortId at, const fabric::Burst& burst, Reason reason) const;

 private:
  /// One node's physical and virtual functions, as far as programs have opened them.
  struct Functions {
    QpTable qps;
    std::list<Adapter> adapters;
  };

  struct LoweredLimit {
    NodeId node{};
    Limit limit{};
    std::uint64_t value = 0;
  };

  void receive(fabric::PortId port, const fabric::Burst& burst) override;
  void note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Burst& burst) override;
  void note_port_change(fabric::PortId port, bool must_reregister) override;
  void on_expiry() override;

  [[nodiscard]] Functions* functions_of(NodeId node) const;

  const topology::Topology& topology_;
  const topology::Hosts& hosts_;
  fabric::Fabric& fabric_;
  Findings& findings_;
  const CallFaults& call_faults_;
  std::map<unsigned, LoweredLimit> lowered_;
  Copier copier_;
  /// By node, and made at first use: on most hosts of a large fabric nothing ever runs.
  std::vector<std::unique_ptr<Functions>> functions_;
  std::deque<QueuePair*> waiting_;
  std::function<void(fabric::PortId, bool)> port_watcher_;
  bool owner_takes_turns_ = false;
  std::vector<std::uint8_t> payload_;
};

}  // namespace verbs
}  // namespace ibtwin::host
