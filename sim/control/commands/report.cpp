// Pictures of the running fabric.
#include "sim/control/cabling.hpp"
#include "sim/control/command.hpp"
#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/pictures/report_page.hpp"
#include "sim/os/whole_file.hpp"

namespace ibtwin::control {
namespace {

inspect::Scene live_scene(Control& control) {
  return inspect::scene_of(control.simulation.topology, control.fabric, control.names,
                           control.part<Cabling>().removed);
}

inspect::History history_so_far(Control& control) {
  inspect::History history{.now = seconds_of(control.fabric.clock().now()),
                           .seed = control.setting.seed};
  for (const auto& [time, text] : control.events())
    history.events.push_back({.time = seconds_of(time), .text = text});
  constexpr unsigned latest_drops = 200;
  for (const Json& drop :
       run_command(control, "trace", {{"event", "dropped"}, {"last", latest_drops}})) {
    // The line starts with the time, for which the page has a column.
    const std::string line = drop["text"];
    const std::size_t start = line.find(' ') + 1;
    history.events.push_back({.time = drop["time"], .text = line.substr(start), .is_loss = true});
  }
  for (const Json& finding : run_command(control, "findings", Json::object())) {
    history.findings.push_back({.time = finding["time"],
                                .kind = finding["kind"],
                                .process = finding["process"],
                                .host = finding["host"],
                                .count = finding["count"],
                                .message = finding["message"]});
  }
  return history;
}

Json write_report(Control& control, const Arguments& arguments) {
  const std::string file = arguments.path("file");
  os::write_whole_file(
      file, inspect::report_page(live_scene(control), control.fabric, history_so_far(control)));
  return {{"file", file}};
}

}  // namespace

void add_export_commands(Commands& commands);

void add_report_commands(Commands& commands) {
  commands.push_back({"draw",
                      Effect::query,
                      "Give a picture of the fabric and the state of its links, as SVG",
                      {},
                      [](Control& control, const Arguments& /*arguments*/) {
                        return Json{{"svg", inspect::draw_svg(live_scene(control))}};
                      },
                      [](const Json& result) { return result["svg"].get<std::string>(); }});
  commands.push_back({"report",
                      Effect::query,
                      "Write an HTML page with the fabric, its routes, events and findings",
                      {{"file", Use::optional, "The page", "ibtwin-report.html"}},
                      write_report});
  add_export_commands(commands);
}

}  // namespace ibtwin::control
