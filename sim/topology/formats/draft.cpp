#include "sim/topology/formats/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

[[noreturn]] void fail_no_such_port(const Place& place, const Node& node, PortNumber number) {
  throw PlacedError(place, fmt::format("\"{}\" has no port {}; its ports are 1 to {}", node.id,
                                       raw(number), node.port_count()));
}

}  // namespace

NodeId Draft::add(Place place, Node node) {
  if (size() == max_nodes) throw PlacedError(place, fmt::format("more than {} nodes", max_nodes));
  if (port_count() + node.port_count() > max_total_ports) {
    throw PlacedError(place, fmt::format("more than {} ports", max_total_ports));
  }
  if (node.description.size() > max_description) {
    long_descriptions_.push_back(place);
    node.description.resize(fit_description(node.description).size());
  }
  cable_by_port_.resize(cable_by_port_.size() + node.ports.size());
  first_ports_.push_back(static_cast<std::uint32_t>(cable_by_port_.size()));
  nodes_.push_back(std::move(node));
  places_.push_back(place);
  return static_cast<NodeId>(size() - 1);
}

NodeId Draft::add(Place place, NodeType type, Guid guid, std::string_view description,
                  unsigned ports) {
  Node node{.type = type,
            .id = id_from_guid(type, guid),
            .description = std::string(description),
            .guid = guid,
            .system_image_guid = guid,
            .ports = std::vector<Port>(ports + 1)};
  number_ports(node);
  return add(place, std::move(node));
}

NodeId Draft::add_planned(Place place, NodeType type, const std::string& name, unsigned ports) {
  std::uint64_t& next = next_guids_[raw(type) - 1U];
  const NodeId id = add(place, type, Guid{next}, name, ports);
  next += type == NodeType::switch_node ? 1 : ports + 1;
  (*this)[id].id = name;
  return id;
}

void Draft::check_port(Place place, End end) const {
  if (end.port == PortNumber::management || port_index(end) >= first_ports_[raw(end.node) + 1])
    fail_no_such_port(place, (*this)[end.node], end.port);
}

Port& Draft::port(Place place, End end) {
  check_port(place, end);
  return (*this)[end.node].ports[raw(end.port)];
}

Port& Draft::end_port(Place place, End end) {
  Node& node = (*this)[end.node];
  return node.is_switch() ? node.ports[0] : port(place, end);
}

void Draft::set_rate(Place place, End end, std::optional<Rate> rate) {
  port(place, end).enabled = Rates::up_to(rate.value_or(Rate{}));
  if (!rate) unknown_rates_.push_back(place);
}

std::size_t Draft::port_index(End end) const { return first_ports_[raw(end.node)] + raw(end.port); }

const Draft::Cable* Draft::cable_at(End end) const { return cable_by_port_[port_index(end)]; }

bool Draft::is_listed(End end) const { return cable_at(end) != nullptr; }

std::string Draft::name(End end) const {
  return fmt::format("\"{}\" port {}", (*this)[end.node].id, raw(end.port));
}

void Draft::list_cable(Place place, End near, End far) {
  check_port(place, near);
  check_port(place, far);
  if (const Cable* earlier = cable_at(near)) {
    throw PlacedError(place, fmt::format("{} is already cabled to {} ({})", name(near),
                                         name(earlier->far), earlier->place.seen_from(place)));
  }
  cables_.push_back({place, near, far, !is_listed(far)});
  cable_by_port_[port_index(near)] = &cables_.back();
}

void Draft::state_cable(Place place, End near, End far) {
  check_port(place, near);
  check_port(place, far);
  for (const Link link : {Link{near, far}, Link{far, near}}) {
    const Cable* earlier = cable_at(link.one);
    if (earlier == nullptr || earlier->far != link.other) list_cable(place, link.one, link.other);
  }
}

void Draft::list_cable_to_missing(Place place, std::string_view peer) {
  const std::size_t most_named = options_.partial ? 50 : 5;
  if (missing_.hashes.empty()) missing_.first = place;
  missing_.hashes.push_back(std::hash<std::string_view>()(peer));
  if (missing_.named.size() < most_named && std::ranges::count(missing_.named, peer) == 0)
    missing_.named.emplace_back(peer);
}

void Draft::report_missing() {
  auto& [first, named, hashes] = missing_;
  if (hashes.empty()) return;
  std::ranges::sort(hashes);
  const std::size_t peers = hashes.size() - std::ranges::unique(hashes).size();
  std::string cause = fmt::format("the peer \"{}\" is not defined", named[0]);
  if (named.size() > 1) {
    cause += fmt::format(
        R"(, nor {} ("{}"{}), so the file is incomplete)", counted(peers - 1, "other"),
        fmt::join(named.begin() + 1, named.end(), R"(", ")"), peers > named.size() ? ", ..." : "");
  } else {
    std::vector<std::string_view> ids;
    for (const Node& node : nodes_) ids.emplace_back(node.id);
    cause += fmt::format(" (the nearest ids are {}), so it is mistyped or the file is incomplete",
                         nearest(named[0], ids));
  }
  refuse_unless_partial(options_, first, cause, counted(hashes.size(), "cable"));
}

std::string Draft::disagreement(const Cable& cable) const {
  if (const Cable* back = cable_at(cable.far)) {
    return fmt::format("{} is cabled to {} instead ({})", name(cable.far), name(back->far),
                       back->place.seen_from(cable.place));
  }
  const NodeId peer = cable.far.node;
  return fmt::format("\"{}\" ({}) lists no cable on port {}, and both ends must list it",
                     (*this)[peer].id, place_of(peer).seen_from(cable.place), raw(cable.far.port));
}

std::vector<const Draft::Cable*> Draft::agreed_cables() const {
  std::vector<const Cable*> agreed;
  for (const Cable& cable : cables_) {
    const Cable* back = cable_at(cable.far);
    if (back == nullptr || back->far != cable.near) {
      refuse_unless_partial(options_, cable.place, disagreement(cable),
                            "the cable of " + name(cable.near));
    } else if (cable.is_first) {
      agreed.push_back(&cable);
    }
  }
  return agreed;
}

Topology Draft::finish() && {
  if (nodes_.empty()) {
    throw PlacedError(
        {file_name_},
        "no nodes; expected the output of ibnetdiscover or iblinkinfo, an ibsim net "
        "file, a .lst, db_csv or net_dump file, an NDT or ibdm plan, or ibtwin's JSON");
  }
  report_missing();
  const std::vector<const Cable*> agreed = agreed_cables();
  Topology topology;
  topology.reserve(size(), port_count());
  // The topology takes over the memory of the draft's nodes.
  for (const Place place : places_) {
    blaming(place, [&] { topology.add(std::move(nodes_.front())); });
    nodes_.pop_front();
  }
  for (const Cable* cable : agreed) {
    blaming(cable->place, [&] { topology.connect(cable->near, cable->far); });
  }
  if (!unknown_rates_.empty()) {
    warn(options_, unknown_rates_[0],
         fmt::format("the file gives no known rate for {}; assumed 4xSDR",
                     counted(unknown_rates_.size(), "port")));
  }
  if (!long_descriptions_.empty()) {
    warn(options_, long_descriptions_[0],
         fmt::format("cut {} to NodeDescription's {} bytes",
                     counted(long_descriptions_.size(), "description"), max_description));
  }
  return topology;
}

}  // namespace ibtwin::topology
