// Writes Slurm's topology.conf.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "sim/topology/formats/reading.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/hosts.hpp"
#include "sim/topology/subnets.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::topology {
namespace {

bool is_plain_for_slurm(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.' ||
         letter == '/';
}

bool is_slurm_node(const Topology& topology, const Hosts& hosts, NodeId node) {
  return topology.node(node).type == NodeType::adapter && hosts.is_named(node) &&
         std::ranges::all_of(hosts[hosts.host_of(node)].name, is_plain_for_slurm);
}

/// Slurm takes either nodes or switches under a switch, and runs a job only under one switch.
class SlurmTree {
 public:
  explicit SlurmTree(const Topology& topology)
      : topology_(topology), hosts_(topology), tiers_(tiers_of(topology)) {}

  std::string write() && {
    for (const std::vector<End>& subnet : subnets(topology_)) write_subnet(subnet);
    if (entries_.empty()) {
      throw Error(
          "no switch has a host with a name, and Slurm knows nodes only by their names; "
          "--node-name-map can give them");
    }
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::tie(entry.level, entry.name); });
    std::string text = "# topology.conf for TopologyPlugin=topology/tree, written by ibtwin\n";
    for (const Entry& entry : entries_) {
      text += fmt::format("SwitchName={} {}={}\n", entry.name,
                          entry.level == 0 ? "Nodes" : "Switches", hostlist(entry.members));
    }
    return text + remarks_;
  }

 private:
  struct Entry {
    std::string name;
    unsigned level = 0;
    std::vector<std::string> members;
    /// All below it, each once and in order.
    std::vector<HostId> hosts;
    bool has_parent = false;
  };

  std::string free_name(std::string wanted) {
    std::ranges::replace_if(wanted, std::not_fn(is_plain_for_slurm), '_');
    std::string name = wanted;
    for (unsigned attempt = 2; !names_.insert(name).second; ++attempt)
      name = fmt::format("{}-{}", wanted, attempt);
    return name;
  }

  std::size_t add_leaf(const std::string& name, const std::set<HostId>& hosts) {
    Entry entry{.name = free_name(name), .hosts = {hosts.begin(), hosts.end()}};
    for (const HostId host : hosts) entry.members.push_back(hosts_[host].name);
    entries_.push_back(std::move(entry));
    return entries_.size() - 1;
  }

  std::size_t add_parent(const std::string& name, const std::set<std::size_t>& children) {
    Entry entry{.name = free_name(name)};
    for (const std::size_t index : children) {
      Entry& child = entries_[index];
      child.has_parent = true;
      entry.level = std::max(entry.level, child.level + 1);
      entry.members.push_back(child.name);
      entry.hosts.insert(entry.hosts.end(), child.hosts.begin(), child.hosts.end());
    }
    std::ranges::sort(entry.hosts);
    entry.hosts.erase(std::ranges::unique(entry.hosts).begin(), entry.hosts.end());
    entries_.push_back(std::move(entry));
    return entries_.size() - 1;
  }

  /// The switches below it must have been added.
  void add_switch(NodeId id) {
    std::set<HostId> hosts;
    std::set<std::size_t> children;
    for (const auto& [near, far] : cables_of(topology_, id)) {
      if (is_slurm_node(topology_, hosts_, far.node)) hosts.insert(hosts_.host_of(far.node));
      const auto child = by_switch_.find(far.node);
      if (child != by_switch_.end() && tiers_[raw(far.node)] < tiers_[raw(id)])
        children.insert(child->second);
    }
    const std::string name = hosts_.label_of(id);
    if (!children.empty()) {
      if (!hosts.empty()) children.insert(add_leaf(name + "-hosts", hosts));
      by_switch_[id] = add_parent(name, children);
    } else if (!hosts.empty()) {
      by_switch_[id] = add_leaf(name, hosts);
    } else {
      remarks_ += fmt::format("# No host with a name is below {}.\n", free_name(name));
    }
  }

  void write_subnet(const std::vector<End>& ports) {
    std::vector<NodeId> switches;
    for (const End port : ports) {
      if (topology_.node(port.node).is_switch()) switches.push_back(port.node);
    }
    std::ranges::stable_sort(switches, {}, [&](NodeId id) { return tiers_[raw(id)]; });
    const std::size_t first = entries_.size();
    for (const NodeId id : switches) add_switch(id);

    std::set<std::size_t> tops;
    std::set<HostId> all;
    std::size_t most = 0;
    for (std::size_t index = first; index < entries_.size(); ++index) {
      const Entry& entry = entries_[index];
      if (!entry.has_parent) tops.insert(index);
      if (entry.level == 0) all.insert(entry.hosts.begin(), entry.hosts.end());
      most = std::max(most, entry.hosts.size());
    }
    if (most == all.size()) return;
    const std::size_t top = add_parent("fabric", tops);
    remarks_ += fmt::format("# {} is no real switch. It lets a job span the switches below it.\n",
                            entries_[top].name);
  }

  const Topology& topology_;
  const Hosts hosts_;
  const std::vector<std::optional<unsigned>> tiers_;
  std::vector<Entry> entries_;
  std::map<NodeId, std::size_t> by_switch_;
  std::set<std::string> names_;
  std::string remarks_;
};

/// Digits of one width sort as their numbers do.
std::string hostlist_ranges(const std::set<std::pair<std::size_t, std::string>>& numbers) {
  std::string text;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    // Slurm pads a range to the width of its first number.
    const auto follows = [&](const auto& next) {
      return next.second == fmt::format("{:0{}}", std::stoull(last->second) + 1, first->first);
    };
    while (std::next(last) != numbers.end() && follows(*std::next(last))) ++last;
    text += (text.empty() ? "" : ",") + first->second + (last == first ? "" : "-" + last->second);
    first = std::next(last);
  }
  return numbers.size() == 1 ? text : "[" + text + "]";
}

}  // namespace

std::string hostlist(const std::vector<std::string>& names) {
  constexpr std::size_t max_digits = 18;
  std::map<std::string, std::set<std::pair<std::size_t, std::string>>> by_prefix;
  std::set<std::string> items;
  for (const std::string& name : names) {
    const std::size_t length = name.find_last_not_of("0123456789") + 1;
    const std::size_t digits = name.size() - length;
    if (digits == 0 || digits > max_digits) {
      items.insert(name);
    } else {
      by_prefix[name.substr(0, length)].emplace(digits, name.substr(length));
    }
  }
  for (const auto& [prefix, numbers] : by_prefix) items.insert(prefix + hostlist_ranges(numbers));
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ",") + item;
  return text;
}

std::string write_slurm(const Topology& topology) { return SlurmTree(topology).write(); }

std::string left_out_of_slurm(const Topology& topology) {
  const Hosts hosts(topology);
  std::vector<NodeId> nameless;
  for (const NodeId id : topology.nodes()) {
    if (topology.node(id).type == NodeType::adapter && !is_slurm_node(topology, hosts, id) &&
        !cables_of(topology, id).empty()) {
      nameless.push_back(id);
    }
  }
  if (nameless.empty()) return {};
  return fmt::format(
      "{} whose description names no host, such as {}; --node-name-map can name them",
      counted(nameless.size(), "adapter"), topology.node(nameless[0]).id);
}

}  // namespace ibtwin::topology
