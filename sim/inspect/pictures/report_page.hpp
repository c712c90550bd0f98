// One self-contained HTML page about a fabric, or about a change to it. Its parts are in page/.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/inspect/pictures/scene.hpp"

namespace ibtwin::inspect {

/// Times are in seconds since the fabric started.
struct History {
  struct Event {
    double time = 0;
    std::string text;
    bool is_loss = false;
  };

  struct Remark {
    double time = 0;
    std::string kind;
    std::string process;
    std::string host;
    std::uint64_t count = 0;
    std::string message;
  };

  double now = 0;
  std::uint64_t seed = 0;
  std::vector<Event> events;
  std::vector<Remark> findings;
};

/// Switches times LIDs. Beyond it the page has no routes, and says so.
inline constexpr std::size_t max_reported_entries = 16'000'000;

std::string live_report(const topology::Topology& topology, const topology::Hosts& hosts,
                        const fabric::Fabric& fabric, const std::set<NodeId>& left_out,
                        const History& history);

// These take what `topo check`, `topo diff` and `what-if` print with --json.
std::string check_report(const topology::Topology& topology, const nlohmann::ordered_json& check);
std::string diff_report(const Scene& scene, const nlohmann::ordered_json& diff);
std::string what_if_report(const topology::Topology& topology,
                           const nlohmann::ordered_json& what_if);

/// page/report.html with its style and script, as the build has put them together.
std::string_view report_template();

}  // namespace ibtwin::inspect
