#include "sim/cli/topo.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "sim/cli/topo_tables.hpp"
#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/pictures/report_page.hpp"
#include "sim/os/descriptor.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/checks/results.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/info.hpp"
#include "sim/twin/load_topology.hpp"

namespace ibtwin::cli {
namespace {

constexpr const char* topology_help =
    "A file (ibnetdiscover, iblinkinfo, ibsim, .lst, db_csv, net_dump, NDT, ibdm, JSON), a "
    "built-in "
    "fabric, or a generator such as torus:x=4,y=4; see ibtwin topo list";

struct TopoArguments {
  twin::Source source;
  bool json = false;
  std::string format;
  std::string output;
  /// The second topology of a diff.
  std::string new_name;
  std::string report;
  std::size_t limit = 10;
  std::vector<std::string> skipped;
};

/// As with diff(1), a difference and a failure have different statuses.
constexpr int found_status = 1;
constexpr int cannot_tell_status = 2;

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
  throw Error(
      fmt::format("{}: the name shows no format; give --to ibnetdiscover, net, json, dot or slurm",
                  arguments.output));
}

int topo_convert(const TopoArguments& arguments) {
  const topology::Writer& writer = chosen_writer(arguments);
  const topology::Topology topology = twin::load_topology(arguments.source);
  if (const std::string lost = writer.left_out(topology); !lost.empty()) {
    std::fprintf(stderr, "ibtwin: left out %s\n", lost.c_str());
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

std::string json_text_of(const nlohmann::ordered_json& result) {
  return result.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

int topo_diff(const TopoArguments& arguments) {
  twin::Source new_source = arguments.source;
  new_source.name = arguments.new_name;
  const topology::Topology old_topology = twin::load_topology(arguments.source);
  const topology::Topology new_topology = twin::load_topology(new_source);
  const topology::NamedTopology old(old_topology);
  const topology::NamedTopology fresh(new_topology);
  const topology::Diff diff = topology::diff(old, fresh);
  const nlohmann::ordered_json result = diff_as_json(diff, old, fresh);
  if (!arguments.report.empty()) {
    os::write_whole_file(arguments.report,
                         inspect::diff_report(inspect::scene_of(diff, old, fresh), result));
  }
  print_topo_output(arguments.json ? json_text_of(result) : diff_as_text(result, arguments.limit));
  return diff.has_changed_cables() ? found_status : 0;
}

int topo_check(const TopoArguments& arguments) {
  const topology::Topology topology = twin::load_topology(arguments.source);
  nlohmann::ordered_json result = check_as_json(topology, topology::Hosts(topology));
  for (const std::string& name : arguments.skipped) {
    result[name].clear();
    result["not_checked"][name] = "--skip names it";
  }
  if (!arguments.report.empty())
    os::write_whole_file(arguments.report, inspect::check_report(topology, result));
  print_topo_output(arguments.json ? json_text_of(result) : check_as_text(result, arguments.limit));
  const auto is_empty = [&](std::string_view name) { return result[std::string(name)].empty(); };
  return std::ranges::all_of(topology::check_names, is_empty) ? 0 : found_status;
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

/// A subcommand whose status is its answer.
CLI::App& add_question(CLI::App& topo, const char* name, const char* help, Action& chosen,
                       const std::shared_ptr<TopoArguments>& arguments,
                       int (*action)(const TopoArguments&)) {
  CLI::App& subcommand = *topo.add_subcommand(name, help);
  add_companion_options(subcommand, arguments->source);
  subcommand.remove_option(subcommand.get_option("--tables"));
  subcommand.add_flag("--json", arguments->json, "Print JSON, with whole lists");
  subcommand.add_option("--report", arguments->report, "Also write an HTML page with a picture")
      ->type_name("FILE")
      ->check(refuse_empty_name);
  subcommand.add_option("--limit", arguments->limit, "Rows in each table")
      ->check(CLI::Range(1, 1'000'000'000))
      ->capture_default_str();
  return *subcommand.callback([&chosen, action, arguments] {
    chosen = [=] {
      try {
        return action(*arguments);
      } catch (const Error& error) {
        std::fprintf(stderr, "ibtwin: %s\n", error.what());
        return cannot_tell_status;
      }
    };
  });
}

void add_questions(CLI::App& topo, Action& chosen,
                   const std::shared_ptr<TopoArguments>& arguments) {
  CLI::App& diff = add_question(
      topo, "diff", "Name the cables that are missing, added, moved or slower; status 1 if any",
      chosen, arguments, topo_diff);
  diff.add_option("OLD", arguments->source.name, "A plan, or an earlier dump")->required();
  diff.add_option("NEW", arguments->new_name, topology_help)->required();

  CLI::App& check = add_question(topo, "check",
                                 "Find slow links, hosts on the wrong rail, uneven uplinks and "
                                 "mixed firmware; status 1 if any",
                                 chosen, arguments, topo_check);
  check.add_option("TOPOLOGY", arguments->source.name, topology_help)->required();
  const std::vector<std::string> names(topology::check_names.begin(), topology::check_names.end());
  check.add_option("--skip", arguments->skipped, "Checks to leave out, with commas between them")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(names, [](std::string name) {
        std::ranges::replace(name, '-', '_');
        return name;
      }));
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

  add_questions(topo, chosen, arguments);
  topo.add_subcommand("list", "List the built-in fabrics and the generators")->callback([&chosen] {
    chosen = [] { return print_topo_output(topology::list_topologies()); };
  });
}

}  // namespace ibtwin::cli
