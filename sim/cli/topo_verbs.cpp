#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ibtwin/cli/verbs.hpp"
#include "ibtwin/server/descriptor.hpp"
#include "ibtwin/server/load_topology.hpp"
#include "ibtwin/topology/dump_writer.hpp"
#include "ibtwin/topology/summary.hpp"

namespace ibtwin::cli {
namespace {

int print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    server::fail_with_errno("cannot write the output");
  }
  return 0;
}

std::string as_json(const topology::Summary& summary) {
  const nlohmann::ordered_json object{{"switches", summary.switches},
                                      {"hcas", summary.hcas},
                                      {"routers", summary.routers},
                                      {"links", summary.links},
                                      {"hosts", summary.hosts},
                                      {"subnets", summary.subnets},
                                      {"links_by_rate", summary.links_by_rate},
                                      {"default_host", summary.default_host}};
  // A name may be in any 8-bit encoding.
  return object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string as_text(const topology::Summary& summary) {
  const auto count = [](std::size_t number, std::string_view one, std::string_view many) {
    return fmt::format("{} {}\n", number, number == 1 ? one : many);
  };
  std::string text =
      count(summary.switches, "switch", "switches") + count(summary.hcas, "adapter", "adapters") +
      count(summary.hosts, "host", "hosts") + count(summary.routers, "router", "routers") +
      count(summary.links, "link", "links");
  for (const auto& [rate, links] : summary.links_by_rate)
    text += fmt::format("  {} at {}\n", links, rate);
  return text + count(summary.subnets, "subnet", "subnets") +
         "default host: " + summary.default_host + '\n';
}

}  // namespace

int perform(const TopoInfo& options) {
  const topology::Summary summary = summarize(server::load_topology(options.topology));
  return print(options.json ? as_json(summary) : as_text(summary));
}

int perform(const TopoConvert& options) {
  return print(write_dump(server::load_topology(options.topology)));
}

}  // namespace ibtwin::cli
