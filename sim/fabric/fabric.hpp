// The live state of a fabric, and the order in which things happen in it.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/faults.hpp"
#include "sim/fabric/node.hpp"
#include "sim/fabric/port.hpp"

namespace ibtwin::fabric {

class Observer;
struct Burst;
enum class Loss : std::uint8_t;

/// Something that a node's firmware tells the subnet manager about.
struct Incident {
  enum class Kind : std::uint8_t {
    link_state,
    link_integrity,
    buffer_overrun,
    flow_control_watchdog,
    capabilities,
    description,
    system_image_guid,
    bad_p_key,
    bad_q_key,
    bad_p_key_at_switch,
  };

  Kind kind{};
  PortId port = PortId::none;
  /// The packet with the bad key.
  const Envelope* offender = nullptr;
};

/// The agents inside every node. They see each MAD before the node's host does.
class Firmware {
 public:
  enum class Verdict : std::uint8_t { declined, consumed, answered };

  virtual ~Firmware() = default;
  /// When it has answered, the arrival's MAD has become the response.
  virtual Verdict process(Arrival& arrival) = 0;
  virtual void report(const Incident& incident) = 0;
  /// The node's host is sending this response, which the firmware may change.
  virtual void on_host_response(PortId /*from*/, wire::Mad& /*response*/) {}
  /// The node has lost power, or is booting.
  virtual void on_reset(NodeId /*node*/) {}
};

/// The operating systems behind the nodes.
class HostSide {
 public:
  virtual ~HostSide() = default;
  virtual void receive(const Arrival& arrival) = 0;
  /// No real host learns of this, so it must not change what programs see.
  virtual void note_loss(PortId /*at*/, Loss /*reason*/, const Packet& /*packet*/) {}
};

/// The queue pairs of the adapters, other than QP0 and QP1.
class DataSide {
 public:
  virtual ~DataSide() = default;
  /// The burst has reached the end port that it is addressed to. Its keys have not been checked.
  virtual void receive(PortId port, const Burst& burst) = 0;
  /// No real host learns of this, so it must not change what programs see.
  virtual void note_loss(PortId at, Loss reason, const Burst& burst) = 0;
  /// The port's state, addresses or keys may have changed. It must change nothing in the fabric.
  virtual void note_port_change(PortId port, bool must_reregister) = 0;
};

/// Does no I/O and reads no clock. Its owner attaches the firmware and the hosts, and then
/// alternates between giving input (see forwarding.hpp and links.hpp) and calling run_until.
class Fabric {
 public:
  explicit Fabric(const topology::Topology& topology);
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;

  void attach(Firmware& firmware) { firmware_ = &firmware; }
  void attach(HostSide& hosts) { hosts_ = &hosts; }
  void attach(DataSide& data_side) { data_side_ = &data_side; }
  [[nodiscard]] DataSide& data_side() const { return *data_side_; }
  [[nodiscard]] Firmware& firmware() const { return *firmware_; }
  Clock& clock() { return clock_; }
  Faults& faults() { return faults_; }
  [[nodiscard]] const Faults& faults() const { return faults_; }

  /// Takes in the topology's next node, without cables. No reference to a node or port survives it.
  void add(const topology::Topology& topology, NodeId id);
  /// Puts a node whose links are down into the state in which it boots.
  void reset(const topology::Topology& topology, NodeId id);

  [[nodiscard]] std::size_t node_count() const { return nodes_.size(); }
  Node& operator[](NodeId id) { return nodes_[raw(id)]; }
  const Node& operator[](NodeId id) const { return nodes_[raw(id)]; }
  Port& operator[](PortId id) { return ports_[raw(id)]; }
  const Port& operator[](PortId id) const { return ports_[raw(id)]; }
  Node& node_of(PortId id) { return (*this)[(*this)[id].node]; }
  [[nodiscard]] const Node& node_of(PortId id) const { return (*this)[(*this)[id].node]; }
  /// The port with the LID and the agents: port 0 for any port of a switch.
  [[nodiscard]] PortId end_port(PortId id) const {
    return node_of(id).is_switch() ? node_of(id).first_port : id;
  }

  /// The watcher hears when a link goes up or down, a node comes or goes, or a port's IsSM changes.
  /// It is called in the middle of the change, so it should only start a timer. It gets one end of
  /// the link if only that link's state has changed, and otherwise none.
  void watch(std::function<void(PortId)> watcher) { watcher_ = std::move(watcher); }
  void note_change(PortId link = PortId::none) {
    warn();
    if (watcher_) watcher_(link);
  }
  /// Counts what SMPs and commands write to LIDs, tables and other settings that an SM looks after.
  void note_setting() { ++settings_written_; }
  [[nodiscard]] std::uint64_t settings_written() const { return settings_written_; }

  /// The listener hears all that the watcher does, and before each timer and each Set. Between two
  /// calls the fabric changes nothing by itself but its counters.
  void warn_of_changes(std::function<void()> listener) { listener_ = std::move(listener); }

  void note_port_change(PortId port, bool must_reregister = false) {
    if (data_side_ != nullptr) data_side_->note_port_change(port, must_reregister);
  }

  /// Null while nobody captures or traces.
  [[nodiscard]] Observer* observer() const { return observer_; }
  void observe(Observer* observer) { observer_ = observer; }
  /// Every packet that goes no further is named to one of these. `lose` is for its way, and
  /// gives none as the next port; `refuse` is for after its arrival.
  [[gnu::cold, gnu::noinline]] PortId lose(PortId at, Loss reason, const Packet& packet);
  [[gnu::cold, gnu::noinline]] PortId lose(PortId at, Loss reason, const Burst& burst);
  [[gnu::cold]] void refuse(const Arrival& arrival, Loss reason);

  /// Queues a packet for its node, so that no agent is ever entered from within another.
  void accept(PortId port, PortNumber entry, std::uint16_t p_key_index, const Packet& packet) {
    arrivals_.emplace_back(port, entry, p_key_index, packet);
  }

  /// Offers a MAD to its node's firmware, unless a fault answers or swallows it first.
  Firmware::Verdict process(Arrival& arrival);
  /// Sends the firmware's answer back, or gives what it has declined to the host.
  void finish(Arrival& arrival, Firmware::Verdict verdict);

  /// Delivers packets and fires timers up to that moment. Gives false if it stopped early because
  /// it had handled `budget` events.
  bool run_until(Time moment, std::size_t budget = SIZE_MAX);
  void run_for(Time span) { run_until(clock_.now() + span); }

 private:
  bool deliver_next();
  void warn() const {
    if (listener_) listener_();
  }

  Clock clock_;
  Faults faults_{*this};
  std::vector<Node> nodes_;
  std::vector<Port> ports_;
  Firmware* firmware_ = nullptr;
  HostSide* hosts_ = nullptr;
  DataSide* data_side_ = nullptr;
  Observer* observer_ = nullptr;
  std::function<void(PortId)> watcher_;
  std::function<void()> listener_;
  std::uint64_t settings_written_ = 0;
  // Two vectors that take turns keep their memory, which a deque does not.
  std::vector<Arrival> arrivals_;
  std::vector<Arrival> delivering_;
  std::size_t delivered_ = 0;
};

}  // namespace ibtwin::fabric
