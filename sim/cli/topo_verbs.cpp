#include "ibtwin/cli/topo_verbs.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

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

constexpr const char* topology_help =
    "An ibnetdiscover dump, an ibsim net file or a built-in fabric";

struct Arguments {
  server::Source source;
  bool json = false;
};

int info(const Arguments& arguments) {
  const topology::Summary summary = summarize(server::load_topology(arguments.source));
  return print(arguments.json ? as_json(summary) : as_text(summary));
}

int convert(const Arguments& arguments) {
  return print(write_dump(server::load_topology(arguments.source)));
}

}  // namespace

void add_source_options(CLI::App& verb, server::Source& source) {
  verb.add_option("-t,--topology", source.name, topology_help)
      ->type_name("TOPOLOGY")
      ->capture_default_str();
}

void add_topo_verbs(CLI::App& app, Action& chosen) {
  CLI::App& topo = *app.add_subcommand("topo", "Work with topologies")->require_subcommand(1);
  const auto arguments = std::make_shared<Arguments>();
  const auto add = [&](const char* name, const char* help, int (*action)(const Arguments&)) {
    CLI::App* verb = topo.add_subcommand(name, help);
    verb->add_option("TOPOLOGY", arguments->source.name, topology_help)->required();
    return verb->callback(
        [&chosen, action, arguments] { chosen = [=] { return action(*arguments); }; });
  };
  add("info", "Count nodes, links and subnets", info)
      ->add_flag("--json", arguments->json, "Print JSON");
  add("convert", "Print it as ibnetdiscover would", convert);
}

}  // namespace ibtwin::cli
