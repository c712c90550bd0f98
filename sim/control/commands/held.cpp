// Looking at, changing and releasing the MADs that `hold` and `take-over` keep.
#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "sim/arguments/mad_names.hpp"
#include "sim/arguments/words.hpp"
#include "sim/control/command.hpp"
#include "sim/faults/fields.hpp"
#include "sim/inspect/trace/describe.hpp"
#include "sim/wire/response.hpp"

namespace ibtwin::control {
namespace {

using HeldMad = firmware::Overrides::Held;

std::string digits_of(std::span<const std::uint8_t> bytes) {
  std::string digits;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(digits));
  return digits;
}

/// Without the argument, the one that has waited longest.
firmware::Overrides::HeldMads::value_type& named_mad(Simulation& simulation,
                                                     const Arguments& arguments) {
  auto& held = simulation.faults.overrides.held();
  if (held.empty()) throw Error(fmt::format("{}: no MAD is being held", arguments.command()));
  const auto found = arguments.has("mad") ? held.find(arguments.integer("mad")) : held.begin();
  if (found == held.end()) arguments.refuse("mad", "a number that `held` lists");
  return *found;
}

Json outline_of(Simulation& simulation, std::uint64_t number, const HeldMad& one) {
  const fabric::Packet& packet = one.arrival.packet;
  fabric::PortId from = packet.envelope.origin;
  fabric::PortId to = one.arrival.port;
  if (one.is_answered) std::swap(from, to);
  return {{"mad", number},
          {"fault", one.rule},
          {"since", seconds_of(one.since)},
          {"from", simulation.names.of(from)},
          {"to", simulation.names.of(to)},
          {"title", inspect::title_of(packet.mad)},
          {"modifier", packet.mad.get(wire::mad::modifier)},
          {"lost", one.is_lost}};
}

Json details_of(Simulation& simulation, std::uint64_t number, const HeldMad& one) {
  const fabric::Packet& packet = one.arrival.packet;
  const auto data = wire::attribute_data(packet.mad);
  // A response has the form that its sender gives the attribute.
  const bool is_from_afar = wire::is_response(packet.mad) && !one.is_answered;
  const fabric::Node& node =
      simulation.fabric.node_of(is_from_afar ? packet.envelope.origin : one.arrival.port);
  Json details = outline_of(simulation, number, one);
  details["status"] = raw(inspect::status_of(packet.mad));
  details["slid"] = raw(packet.envelope.source);
  details["fields"] = Json::object();
  for (const auto& [name, place] : faults::known_fields(packet.mad, node))
    details["fields"][name] =
        place.is_text() ? Json(place.text_in(data)) : Json(place.number_in(data));
  details["data"] = digits_of(data);
  details["bytes"] = digits_of(packet.mad.bytes);
  return details;
}

/// The fields follow as lines of their own, and stand for the bytes.
std::string show_details(Json details) {
  const Json fields = details["fields"];
  details.erase("fields");
  details.erase("bytes");
  if (!fields.empty()) details.erase("data");
  return show_plainly(details) + show_plainly(fields);
}

Json list_held(Simulation& simulation, const Arguments& arguments) {
  firmware::Overrides& overrides = simulation.faults.overrides;
  const auto fault =
      arguments.has("fault") ? static_cast<unsigned>(arguments.integer("fault", 1, UINT32_MAX)) : 0;
  if (fault != 0 && !overrides.holds_mads(fault))
    arguments.refuse("fault", "the number of a hold or a take-over that is in force");
  const std::uint64_t limit = arguments.has("limit") ? arguments.integer("limit", 1) : UINT64_MAX;
  const auto& held = overrides.held();
  Json list = Json::array();
  for (auto each = held.upper_bound(arguments.integer("after"));
       each != held.end() && list.size() < limit; ++each) {
    if (fault == 0 || each->second.rule == fault)
      list.push_back(outline_of(simulation, each->first, each->second));
  }
  return list;
}

Json show_held(Simulation& simulation, const Arguments& arguments) {
  const auto& [number, one] = named_mad(simulation, arguments);
  return details_of(simulation, number, one);
}

Json edit_held(Simulation& simulation, const Arguments& arguments) {
  fabric::Arrival& arrival = named_mad(simulation, arguments).second.arrival;
  wire::Mad& mad = arrival.packet.mad;
  faults::field_value_of(arguments, mad, simulation.fabric.node_of(arrival.port)).write_to(mad);
  return {};
}

/// So that the next command finds a released MAD, and what it has caused, delivered.
void deliver_released(Simulation& simulation) {
  constexpr std::size_t most_events = 1'000'000;
  simulation.fabric.run_until(simulation.fabric.clock().now(), most_events);
}

void check_request(const Arguments& arguments, const wire::Mad& mad) {
  if (!wire::wants_response(mad))
    throw Error(fmt::format("{}: that MAD is a {}, which takes no answer", arguments.command(),
                            inspect::title_of(mad)));
}

Json ask_firmware(Simulation& simulation, const Arguments& arguments) {
  HeldMad& request = named_mad(simulation, arguments).second;
  check_request(arguments, request.arrival.packet.mad);
  const bool has_answered = simulation.faults.overrides.ask_firmware(request);
  deliver_released(simulation);
  return {{"answered", has_answered}};
}

void replace_data(wire::Mad& mad, const Arguments& arguments) {
  const auto data = wire::attribute_data(mad);
  std::vector<std::uint8_t> bytes;
  try {
    boost::algorithm::unhex(arguments.text("data"), std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    arguments.refuse("data", "pairs of hexadecimal digits");
  }
  if (bytes.size() > data.size())
    arguments.refuse("data", fmt::format("at most {} bytes in this class", data.size()));
  bytes.resize(data.size());
  std::ranges::copy(bytes, data.begin());
}

Json answer_held(Simulation& simulation, const Arguments& arguments) {
  auto& [number, one] = named_mad(simulation, arguments);
  wire::Mad mad = one.arrival.packet.mad;
  if (!one.is_answered) {
    check_request(arguments, mad);
    wire::turn_into_response(mad, wire::Status::ok);
  }
  if (arguments.has("status")) {
    mad.set(wire::mad::status, status_of(arguments));
    if (wire::is_directed(mad)) mad.set(wire::smp::returning, true);
  }
  if (arguments.has("data")) replace_data(mad, arguments);
  one.arrival.packet.mad = mad;
  one.is_answered = true;
  simulation.faults.overrides.release(number);
  deliver_released(simulation);
  return {};
}

Json release_held(Simulation& simulation, const Arguments& arguments) {
  simulation.faults.overrides.release(named_mad(simulation, arguments).first);
  deliver_released(simulation);
  return {};
}

Json discard_held(Simulation& simulation, const Arguments& arguments) {
  simulation.faults.overrides.discard(named_mad(simulation, arguments).first);
  return {};
}

}  // namespace

// These count as queries, as the agents' commands do: a device that answers thousands of requests
// must not push all else out of the list of events.
void add_held_commands(Commands& commands) {
  const Parameter mad{"mad", Use::optional, "Its number in `held`; without it, the oldest"};
  commands.push_back({"held",
                      Effect::query,
                      "List the MADs that hold and take-over keep",
                      "held --timeout 5",
                      {{"fault", Use::option, "Only those of this fault"},
                       {"after", Use::option, "Only those with a higher number", "0"},
                       {"limit", Use::option, "Only the first so many"},
                       {"timeout", Use::option, "Seconds to wait for one", "0"}},
                      list_held,
                      {},
                      [](const Json& list) { return !list.empty(); }});
  commands.push_back({"show-held",
                      Effect::query,
                      "Show a held MAD with its fields",
                      "show-held",
                      {mad},
                      show_held,
                      show_details});
  commands.push_back({"edit-held",
                      Effect::query,
                      "Change a field of a held MAD",
                      "edit-held 1 NumPorts 4",
                      {{"mad", Use::required, "Its number in `held`"},
                       faults::field_parameter,
                       faults::value_parameter},
                      edit_held});
  commands.push_back({"ask-firmware",
                      Effect::query,
                      "Let the firmware serve a held request, and hold its answer",
                      "ask-firmware",
                      {mad},
                      ask_firmware});
  commands.push_back(
      {"answer",
       Effect::query,
       "Answer a held request in place of its node",
       "answer --status busy",
       {mad,
        {"data", Use::option, "The attribute in hexadecimal, if not the one it holds"},
        {"status", Use::option, "busy, invalid-field and so on, or a number"}},
       answer_held});
  commands.push_back(
      {"release", Effect::query, "Let a held MAD go on", "release", {mad}, release_held});
  commands.push_back({"discard", Effect::query, "Lose a held MAD", "discard", {mad}, discard_held});
}

}  // namespace ibtwin::control
