#include "sim/cli/topo.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sim/inspect/pictures/drawing.hpp"
#include "sim/os/descriptor.hpp"
#include "sim/os/whole_file.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/info.hpp"
#include "sim/twin/load_topology.hpp"

namespace ibtwin::cli {
namespace {

constexpr const char* topology_help =
    "A file (ibnetdiscover, iblinkinfo, ibsim, .lst, db_csv, JSON), a built-in fabric, or a "
    "generator such as torus:x=4,y=4; see ibtwin topo list";

struct TopoArguments {
  twin::Source source;
  bool json = false;
  std::string format;
  std::string output;
};

int print_topo_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    os::fail_with_errno("cannot write the output");
  }
  return 0;
}

int topo_info(const TopoArguments& arguments) {
  const topology::Topology topology = twin::load_topology(arguments.source);
  return print_topo_output(arguments.json ? topology::info_as_json(topology)
                                          : topology::info_as_text(topology));
}

const topology::Writer& chosen_writer(const TopoArguments& arguments) {
  if (arguments.format.empty() && arguments.output.empty()) return topology::writers()[0];
  const std::string extension =
      topology::lower_case(std::filesystem::path(arguments.output).extension().string());
  for (const topology::Writer& writer : topology::writers()) {
    if (arguments.format.empty() ? std::ranges::count(writer.extensions, extension) > 0
                                 : writer.name == arguments.format) {
      return writer;
    }
  }
  throw Error(fmt::format("{}: the name shows no format; give --to ibnetdiscover, net, json or dot",
                          arguments.output));
}

int topo_convert(const TopoArguments& arguments) {
  const topology::Writer& writer = chosen_writer(arguments);
  const topology::Topology topology = twin::load_topology(arguments.source);
  if (const std::string lost = writer.left_out(topology); !lost.empty()) {
    std::fprintf(stderr, "ibtwin: left out what only --to json can hold: %s\n", lost.c_str());
  }
  if (arguments.output.empty()) return print_topo_output(writer.write(topology));
  os::write_whole_file(arguments.output, writer.write(topology));
  return 0;
}

int topo_draw(const TopoArguments& arguments) {
  const std::string svg = inspect::draw_svg(twin::load_topology(arguments.source));
  if (arguments.output.empty()) return print_topo_output(svg);
  os::write_whole_file(arguments.output, svg);
  return 0;
}

std::string refuse_empty_name(const std::string& name) {
  return name.empty() ? "the name is empty" : "";
}

void add_companion_options(CLI::App& subcommand, twin::Source& source) {
  subcommand
      .add_option("--node-name-map", source.node_name_map,
                  "Describe nodes by the names in this map, as infiniband-diags reads it")
      ->type_name("FILE")
      ->check(refuse_empty_name);
  subcommand
      .add_option("--tables", source.tables,
                  "Take LIDs and forwarding tables from dump_fts, ibroute or opensm-lfts.dump")
      ->type_name("FILE")
      ->check(refuse_empty_name);
  subcommand.add_flag("--partial", source.partial,
                      "Load the consistent part of an incomplete file, and say what was left out");
}

}  // namespace

void add_source_options(CLI::App& subcommand, twin::Source& source) {
  subcommand.add_option("-t,--topology", source.name, topology_help)
      ->type_name("TOPOLOGY")
      ->capture_default_str();
  add_companion_options(subcommand, source);
}

void add_topo_subcommands(CLI::App& app, Action& chosen) {
  CLI::App& topo = *app.add_subcommand("topo", "Work with topologies")->require_subcommand(1);
  const auto arguments = std::make_shared<TopoArguments>();
  const auto add = [&](const char* name, const char* help, int (*action)(const TopoArguments&)) {
    CLI::App* subcommand = topo.add_subcommand(name, help);
    subcommand->add_option("TOPOLOGY", arguments->source.name, topology_help)->required();
    add_companion_options(*subcommand, arguments->source);
    return subcommand->callback(
        [&chosen, action, arguments] { chosen = [=] { return action(*arguments); }; });
  };
  add("info", "Give counts, rates, subnets, the diameter and single points of failure", topo_info)
      ->add_flag("--json", arguments->json, "Print JSON");

  CLI::App* convert = add("convert", "Write it in another format", topo_convert);
  std::vector<std::string> formats;
  for (const topology::Writer& writer : topology::writers()) formats.emplace_back(writer.name);
  convert
      ->add_option("--to", arguments->format,
                   "The format (default: by the output's extension, or ibnetdiscover)")
      ->check(CLI::IsMember(formats));
  convert
      ->add_option("-o,--output", arguments->output, "The file to write (default: standard output)")
      ->type_name("FILE")
      ->check(refuse_empty_name);

  add("draw", "Draw it as SVG", topo_draw)
      ->add_option("-o,--output", arguments->output, "The file to write (default: standard output)")
      ->type_name("FILE")
      ->check(refuse_empty_name);

  topo.add_subcommand("list", "List the built-in fabrics and the generators")->callback([&chosen] {
    chosen = [] { return print_topo_output(topology::list_topologies()); };
  });
}

}  // namespace ibtwin::cli
