#include "sim/manager/manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include "sim/manager/sa/partitions.hpp"
#include "sim/manager/sm/subnet_manager.hpp"

namespace ibtwin::manager {

using fabric::PortId;

namespace {

// After a sweep the manager counts as busy for several times as long as the sweep really takes, so
// that no load of faults can fill the simulator's time. The time is estimated from the work done,
// since a run must not depend on the machine's speed.
constexpr fabric::Time time_per_step{10};
constexpr std::uint64_t steps_per_port = 100;
/// It pauses only when it is this far behind, so that a short burst of changes is not delayed.
constexpr fabric::Time max_backlog = std::chrono::milliseconds(100);

}  // namespace

class Manager::Subnets {
 public:
  Subnets(host::Kernel& kernel, const Options& options)
      : kernel_(kernel), fabric_(kernel.fabric()), timer_(fabric_.clock(), [this] { sweep(); }) {
    for (const PortId port : options.ports) {
      managers_.emplace_back(kernel_, port, options.keep_tables);
    }
    keep_tables_ = options.keep_tables;
    sweep();
    end_pause();
    keep_tables_ = false;
    for (const SubnetManager& manager : managers_) check_lids(manager);
    fabric_.watch([this](PortId link) { on_change(link); });
  }
  Subnets(const Subnets&) = delete;
  Subnets& operator=(const Subnets&) = delete;
  ~Subnets() { fabric_.watch({}); }

  [[nodiscard]] bool is_master() const {
    return std::ranges::all_of(managers_, &SubnetManager::is_master);
  }
  [[nodiscard]] bool is_settled() const { return !timer_.running(); }
  [[nodiscard]] std::uint64_t sweeps() const { return sweeps_; }

  void end_pause() {
    busy_until_ = fabric_.clock().now();
    if (timer_.running()) timer_.start(fabric::Time::zero());
  }

  [[nodiscard]] std::optional<bool> gives_paths(PortId sm_port, PortId port) const {
    const auto manager = std::ranges::find(managers_, sm_port, &SubnetManager::port);
    if (manager == managers_.end() || !manager->is_master()) return std::nullopt;
    return manager->subnet()->lids.owner(fabric_[port].lid()) == port &&
           shared_key(fabric_[sm_port], fabric_[port]).has_value();
  }

 private:
  void on_change(PortId link) {
    const PortId peer = link == PortId::none ? PortId::none : fabric_[link].peer;
    if (peer == PortId::none) {
      needs_whole_sweep_ = true;
    } else {
      changed_links_.insert(std::min(link, peer));
    }
    if (timer_.running()) return;
    timer_.start(std::max(fabric::Time::zero(), busy_until_ - max_backlog - fabric_.clock().now()));
  }

  void sweep() {
    ++sweeps_;
    const std::vector<PortId> links(changed_links_.begin(), changed_links_.end());
    changed_links_.clear();
    std::uint64_t steps = 0;
    if (std::exchange(needs_whole_sweep_, false) || !sweep_links(links)) {
      sweep_all();
      steps = steps_per_port * port_count();
    }
    for (SubnetManager& manager : managers_) steps += manager.take_work();
    busy_until_ = std::max(busy_until_, fabric_.clock().now()) +
                  time_per_step * static_cast<std::int64_t>(steps);
  }

  bool sweep_links(const std::vector<PortId>& links) {
    const auto is_old_cable = [&](PortId link) {
      return raw(link) < peers_.size() && peers_[raw(link)] == fabric_[link].peer &&
             fabric_[link].peer != PortId::none;
    };
    return std::ranges::all_of(links, is_old_cable) &&
           std::ranges::all_of(managers_, [&](auto& each) { return each.sweep_links(links); });
  }

  void sweep_all() {
    peers_.resize(port_count());
    for (std::uint32_t index = 0; index < peers_.size(); ++index) {
      peers_[index] = fabric_[PortId{index}].peer;
    }
    manage_new_subnets();
    // Where a new cable has joined two subnets, the older manager takes both.
    std::vector<bool> is_reached(port_count());
    for (auto manager = managers_.begin(); manager != managers_.end();) {
      if (is_reached[raw(manager->port())]) {
        manager = managers_.erase(manager);
        continue;
      }
      manager->sweep();
      for (const PortId port : manager->found().end_ports) is_reached[raw(port)] = true;
      ++manager;
    }
  }

  /// Starts a manager in each subnet that has never been cabled to a managed one.
  void manage_new_subnets() {
    is_claimed_.resize(port_count());
    for (const SubnetManager& manager : managers_) is_claimed_[raw(manager.port())] = true;
    std::vector<bool> is_seen(port_count());
    for (const bool adapters : {true, false}) {
      for (std::size_t index = 0; index < is_claimed_.size(); ++index) {
        const auto port = static_cast<PortId>(index);
        if (is_claimed_[index] || is_seen[index] || fabric_.end_port(port) != port) continue;
        if ((fabric_.node_of(port).type == NodeType::adapter) != adapters) continue;
        const std::vector<PortId> members = discover(fabric_, port, Links::cabled).end_ports;
        for (const PortId member : members) is_seen[raw(member)] = true;
        if (members.size() > 1) claim(members, port);
      }
    }
  }

  void claim(const std::vector<PortId>& members, PortId sm_port) {
    if (std::ranges::none_of(members, [&](PortId port) { return is_claimed_[raw(port)]; })) {
      managers_.emplace_back(kernel_, sm_port, keep_tables_);
    }
    for (const PortId member : members) is_claimed_[raw(member)] = true;
  }

  [[nodiscard]] std::size_t port_count() const {
    if (fabric_.node_count() == 0) return 0;
    const fabric::Node& last = fabric_[static_cast<NodeId>(fabric_.node_count() - 1)];
    return raw(last.port(port_number(last.port_count))) + 1;
  }

  void check_lids(const SubnetManager& manager) const {
    if (!manager.is_master() || manager.ports_without_lid() == 0) return;
    throw Error(fmt::format(
        "the subnet of \"{}\" has {} end ports, and its {} unicast LIDs leave {} of them without "
        "one; make it smaller, lower the LMC, or use --sm none",
        fabric_.node_of(manager.port()).description, manager.found().end_ports.size(),
        lid_limit(fabric_, manager.found()) - 1, manager.ports_without_lid()));
  }

  host::Kernel& kernel_;
  fabric::Fabric& fabric_;
  CallbackTimer timer_;
  std::list<SubnetManager> managers_;
  std::vector<bool> is_claimed_;
  /// By port, as the last whole sweep found them.
  std::vector<PortId> peers_;
  /// By the lower of their two ports.
  std::set<PortId> changed_links_;
  bool needs_whole_sweep_ = true;
  fabric::Time busy_until_{};
  bool keep_tables_ = false;
  std::uint64_t sweeps_ = 0;
};

Manager::Manager(host::Kernel& kernel, const Options& options)
    : subnets_(std::make_unique<Subnets>(kernel, options)) {}

Manager::~Manager() = default;

bool Manager::is_master() const { return subnets_->is_master(); }
bool Manager::is_settled() const { return subnets_->is_settled(); }
void Manager::end_pause() { subnets_->end_pause(); }
std::uint64_t Manager::sweeps() const { return subnets_->sweeps(); }

std::optional<bool> Manager::gives_paths(PortId sm_port, PortId port) const {
  return subnets_->gives_paths(sm_port, port);
}

}  // namespace ibtwin::manager
