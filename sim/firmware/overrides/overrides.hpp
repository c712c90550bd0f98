// Carries out the user's rules for nodes' firmware.
#pragma once

#include <deque>
#include <map>

#include "sim/fabric/fabric.hpp"
#include "sim/firmware/overrides/rules.hpp"

namespace ibtwin::firmware {

/// While it has a rule it stands between the fabric and the firmware, so without one it costs a MAD
/// nothing. Like the firmware, it must not be called from within an agent.
class Overrides final : public fabric::Firmware {
 public:
  /// What a hold or a take-over keeps.
  struct Held {
    unsigned rule = 0;
    fabric::Time since{};
    /// The user may change its MAD, but for the TID.
    fabric::Arrival arrival;
    /// The request has become its response, which leaves the node when it is released.
    bool is_answered = false;
    /// Its node has lost power, or the firmware has consumed it. Releasing it does nothing.
    bool is_lost = false;
  };
  /// They are numbered from 1 in the order of their arrival.
  using HeldMads = std::map<std::uint64_t, Held>;

  /// Some 40 MB. Beyond this they are lost.
  static constexpr std::size_t max_held = 100'000;

  /// The fabric must have its firmware already.
  explicit Overrides(fabric::Fabric& fabric) : fabric_(fabric), firmware_(fabric.firmware()) {}
  ~Overrides() override { fabric_.attach(firmware_); }

  /// Rules of one kind act in the order of their ids.
  void add(unsigned id, const Rule& rule);
  /// The MADs that it holds or queues go on at once, in their order.
  void remove(unsigned id);
  /// Empty if there is no such rule.
  [[nodiscard]] std::optional<std::uint64_t> hits(unsigned id) const;
  [[nodiscard]] bool holds_mads(unsigned id) const;

  HeldMads& held() { return held_; }
  void release(std::uint64_t number);
  void discard(std::uint64_t number);
  /// The firmware serves a held request now, and its response is held in the request's place. Gives
  /// false if the firmware has none.
  bool ask_firmware(Held& request);

  Verdict process(fabric::Arrival& arrival) override;
  void report(const fabric::Incident& incident) override { firmware_.report(incident); }
  void on_host_response(fabric::PortId from, wire::Mad& response) override;
  void on_reset(NodeId node) override;

 private:
  /// A rule in force. The timer and the queue are a Service's, whose first request is being served.
  struct Active final : fabric::Timer {
    Active(Overrides& owner, unsigned number, Rule given);
    [[nodiscard]] bool is_for(NodeId node, const wire::Mad& mad) const;
    void on_expiry() override;

    Overrides& overrides;
    unsigned id;
    Rule rule;
    std::uint64_t hits = 0;
    std::deque<fabric::Arrival> queue;
  };

  template <class Action, class Test>
  Active* find_rule(fabric::PortId port, const wire::Mad& mad, Test test);
  Active* find_take_over(const fabric::Arrival& arrival);

  // Each stage passes on to the next what it does not keep.
  Verdict queue_or_serve(fabric::Arrival& arrival);
  Verdict serve(fabric::Arrival& arrival);
  Verdict run_firmware(fabric::Arrival& arrival);

  void hold(Active& active, const fabric::Arrival& arrival);
  void enqueue(Active& active, const fabric::Arrival& arrival);
  void serve_first(Active& active);
  Held take(std::uint64_t number);
  void patch(fabric::PortId from, PortNumber entry, wire::Mad& response);

  fabric::Fabric& fabric_;
  fabric::Firmware& firmware_;
  std::map<unsigned, Active> rules_;
  HeldMads held_;
  std::uint64_t last_held_ = 0;
};

}  // namespace ibtwin::firmware
