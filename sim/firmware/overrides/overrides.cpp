#include "sim/firmware/overrides/overrides.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "sim/fabric/observer.hpp"
#include "sim/firmware/agents.hpp"
#include "sim/wire/performance.hpp"
#include "sim/wire/response.hpp"

namespace ibtwin::firmware {
namespace {

std::uint64_t tid_of(const fabric::Arrival& arrival) {
  return arrival.packet.mad.get(wire::mad::tid);
}

/// The port that a response is about: the one that it names, or else the one that was asked.
PortNumber subject_of(const wire::Mad& response, const fabric::Node& node, PortNumber entry) {
  namespace smp = wire::smp;
  const wire::MgmtClass kind = response.get(wire::mad::mgmt_class);
  const wire::Attribute attribute = response.get(wire::mad::attribute);
  const std::uint32_t modifier = response.get(wire::mad::modifier);
  std::optional<unsigned> named;
  if (kind == wire::MgmtClass::performance && attribute != wire::Attribute::class_port_info) {
    named = raw(response.part<wire::PmaData>(wire::pma::data_offset).get(wire::pma::port_select));
  } else if (wire::is_subnet_class(kind)) {
    const bool is_table =
        attribute == smp::sl_to_vl_table || attribute == smp::vl_arbitration_table;
    if (attribute == smp::port_info || attribute == smp::port_info_extended ||
        attribute == smp::mellanox_port_info || (is_table && node.is_switch())) {
      named = modifier & 0xffU;
    }
    if (attribute == smp::p_key_table && node.is_switch()) named = (modifier >> 16U) & 0xffU;
  }
  return named && (*named != 0 || node.is_switch()) ? port_number(*named) : entry;
}

}  // namespace

void FieldValue::write_to(wire::Mad& mad) const {
  const auto data = wire::attribute_data(mad);
  if (!field.fits(data)) return;
  if (field.is_text()) return field.write(data, text);
  field.write(data, number);
}

Overrides::Active::Active(Overrides& owner, unsigned number, Rule given)
    : Timer(owner.fabric_.clock()), overrides(owner), id(number), rule(std::move(given)) {}

bool Overrides::Active::is_for(NodeId node, const wire::Mad& mad) const {
  return rule.node.value_or(node) == node && hits < rule.max_hits && rule.filter.passes(mad);
}

void Overrides::add(unsigned id, const Rule& rule) {
  rules_.try_emplace(id, *this, id, rule);
  fabric_.attach(*this);
}

void Overrides::remove(unsigned id) {
  Active& active = rules_.at(id);
  active.rule.max_hits = 0;
  std::vector<std::uint64_t> numbers;
  for (const auto& [number, one] : held_) {
    if (one.rule == id) numbers.push_back(number);
  }
  for (const std::uint64_t number : numbers) release(number);
  while (!active.queue.empty()) serve_first(active);
  rules_.erase(id);
  if (rules_.empty()) fabric_.attach(firmware_);
}

std::optional<std::uint64_t> Overrides::hits(unsigned id) const {
  const auto found = rules_.find(id);
  return found == rules_.end() ? std::nullopt : std::optional(found->second.hits);
}

bool Overrides::holds_mads(unsigned id) const {
  const auto found = rules_.find(id);
  if (found == rules_.end()) return false;
  const auto& action = found->second.rule.action;
  return std::holds_alternative<Hold>(action) || std::holds_alternative<TakeOver>(action);
}

/// The first rule of that kind that is for the MAD and passes the test.
template <class Action, class Test>
Overrides::Active* Overrides::find_rule(fabric::PortId port, const wire::Mad& mad, Test test) {
  const NodeId node = fabric_[port].node;
  for (auto& [id, active] : rules_) {
    const Action* action = std::get_if<Action>(&active.rule.action);
    if (action != nullptr && active.is_for(node, mad) && test(*action)) return &active;
  }
  return nullptr;
}

Overrides::Active* Overrides::find_take_over(const fabric::Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  return find_rule<TakeOver>(arrival.port, mad,
                             [&](const TakeOver&) { return !wire::is_response(mad); });
}

Overrides::Verdict Overrides::process(fabric::Arrival& arrival) {
  const fabric::PortId origin = arrival.packet.envelope.origin;
  wire::Mad& mad = arrival.packet.mad;
  // The driver asks for a file of sysfs, and its reader cannot be kept waiting.
  if (origin == fabric::PortId::none) return run_firmware(arrival);
  if (arrival.is_local && mad.get(wire::mad::response_bit)) on_host_response(origin, mad);

  const NodeId sender = fabric_[origin].node;
  Active* active = find_rule<Hold>(arrival.port, mad, [&](const Hold& wanted) {
    return wanted.sender.value_or(sender) == sender;
  });
  if (active == nullptr) return queue_or_serve(arrival);
  hold(*active, arrival);
  return Verdict::consumed;
}

Overrides::Verdict Overrides::queue_or_serve(fabric::Arrival& arrival) {
  Active* active = find_rule<Service>(arrival.port, arrival.packet.mad, [&](const Service&) {
    return is_for_firmware(arrival.packet) || find_take_over(arrival) != nullptr;
  });
  if (active == nullptr) return serve(arrival);
  enqueue(*active, arrival);
  return Verdict::consumed;
}

Overrides::Verdict Overrides::serve(fabric::Arrival& arrival) {
  Active* active = find_take_over(arrival);
  if (active == nullptr) return run_firmware(arrival);
  hold(*active, arrival);
  return Verdict::consumed;
}

Overrides::Verdict Overrides::run_firmware(fabric::Arrival& arrival) {
  const Verdict verdict = firmware_.process(arrival);
  if (verdict == Verdict::answered) patch(arrival.port, arrival.entry, arrival.packet.mad);
  return verdict;
}

void Overrides::hold(Active& active, const fabric::Arrival& arrival) {
  ++active.hits;
  if (held_.size() >= max_held) return fabric_.refuse(arrival, fabric::Loss::fault);
  fabric_.faults().note_held(tid_of(arrival));
  held_[++last_held_] = {.rule = active.id, .since = fabric_.clock().now(), .arrival = arrival};
}

Overrides::Held Overrides::take(std::uint64_t number) {
  Held one = held_.extract(number).mapped();
  fabric_.faults().note_let_go(tid_of(one.arrival));
  return one;
}

void Overrides::release(std::uint64_t number) {
  Held one = take(number);
  if (one.is_lost) return;
  if (one.is_answered) return fabric_.finish(one.arrival, Verdict::answered);
  const bool was_taken_over = std::holds_alternative<TakeOver>(rules_.at(one.rule).rule.action);
  fabric_.finish(one.arrival,
                 was_taken_over ? run_firmware(one.arrival) : queue_or_serve(one.arrival));
}

void Overrides::discard(std::uint64_t number) {
  const Held one = take(number);
  if (!one.is_lost) fabric_.refuse(one.arrival, fabric::Loss::fault);
}

bool Overrides::ask_firmware(Held& request) {
  if (request.is_lost) return false;
  const Verdict verdict = run_firmware(request.arrival);
  request.is_lost = verdict == Verdict::consumed;
  request.is_answered = verdict == Verdict::answered;
  return request.is_answered;
}

void Overrides::enqueue(Active& active, const fabric::Arrival& arrival) {
  ++active.hits;
  const Service& service = std::get<Service>(active.rule.action);
  const bool on_vl15 = arrival.packet.envelope.on_vl15();
  // What the node's own host asks comes through the driver, and needs no buffer of the port.
  if (!active.queue.empty() && !arrival.is_local) {
    const auto waiting = std::count_if(
        active.queue.begin() + 1, active.queue.end(), [&](const fabric::Arrival& each) {
          return !each.is_local && each.packet.envelope.on_vl15() == on_vl15;
        });
    if (std::cmp_greater_equal(waiting, service.queue_size)) {
      // Each port has buffers for VL15, but a switch's only QP1 is at its port 0.
      const fabric::PortId entry = fabric_.node_of(arrival.port).port(arrival.entry);
      fabric_[on_vl15 ? entry : arrival.port].counters.add(on_vl15 ? fabric::Counter::vl15_dropped
                                                                   : fabric::Counter::qp1_dropped);
      return fabric_.refuse(arrival, fabric::Loss::firmware_queue_full);
    }
  }
  if (active.queue.size() >= max_held) return fabric_.refuse(arrival, fabric::Loss::fault);
  fabric_.faults().note_held(tid_of(arrival));
  active.queue.push_back(arrival);
  if (!active.running()) active.start(service.time);
}

void Overrides::serve_first(Active& active) {
  fabric::Arrival arrival = active.queue.front();
  active.queue.pop_front();
  fabric_.faults().note_let_go(tid_of(arrival));
  fabric_.finish(arrival, serve(arrival));
}

void Overrides::Active::on_expiry() {
  if (queue.size() > 1) start(std::get<Service>(rule.action).time);
  overrides.serve_first(*this);
}

void Overrides::on_host_response(fabric::PortId from, wire::Mad& response) {
  // Only the first segment of a table starts with a record.
  const bool starts_data =
      !wire::rmpp::is_active(response) ||
      (response.get(wire::rmpp::type) == wire::rmpp::Type::data && response.get(wire::rmpp::first));
  if (starts_data) patch(from, fabric_[from].number, response);
}

void Overrides::patch(fabric::PortId from, PortNumber entry, wire::Mad& response) {
  const unsigned direction_bit = wire::is_directed(response) ? 0x8000 : 0;
  if ((raw(response.get(wire::mad::status)) & ~direction_bit) != 0) return;
  const PortNumber subject = subject_of(response, fabric_.node_of(from), entry);
  const std::uint32_t modifier = response.get(wire::mad::modifier);
  for (auto& [id, active] : rules_) {
    const Patch* wanted = std::get_if<Patch>(&active.rule.action);
    if (wanted == nullptr || !active.is_for(fabric_[from].node, response)) continue;
    if (wanted->port.value_or(subject) != subject ||
        wanted->modifier.value_or(modifier) != modifier)
      continue;
    ++active.hits;
    wanted->value.write_to(response);
  }
}

void Overrides::on_reset(NodeId node) {
  for (auto& [number, one] : held_) {
    if (fabric_[one.arrival.port].node == node) one.is_lost = true;
  }
  for (auto& [id, active] : rules_) {
    if (active.rule.node != node) continue;
    for (const fabric::Arrival& arrival : std::exchange(active.queue, {})) {
      fabric_.faults().note_let_go(tid_of(arrival));
      fabric_.refuse(arrival, fabric::Loss::fault);
    }
    active.stop();
  }
}

}  // namespace ibtwin::firmware
