#include "sim/control/ibsim/console_commands.hpp"

#include <charconv>
#include <cmath>

#include "sim/control/control.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::control {
namespace {

/// Decimal, hexadecimal after 0x, or octal after 0, as C reads numbers.
std::optional<std::uint64_t> c_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const int base = is_hex ? 16 : text.starts_with('0') ? 8 : 10;
  text.remove_prefix(is_hex ? 2 : 0);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

class ConsoleCommand {
  using PortId = fabric::PortId;

 public:
  ConsoleCommand(Control& control, Simulation& simulation, Words words)
      : control_(control),
        simulation_(simulation),
        fabric_(simulation.fabric),
        words_(std::move(words)) {}

  void nothing() {}

  void help() {
    call("help", words_.size() > 1 ? Json{{"verb", words_[1]}} : Json::object());
    if (words_.size() == 1) answer.text += console_help();
  }

  void verbose() {
    answer.text = "Verbose has no effect here; `help trace-start` shows how to see MADs\n";
  }

  void free_slot() {
    throw Error(words_[0] + ": there are no client slots to free; end the program instead");
  }

  void attached() { call("attached", Json::object()); }

  void dump() {
    call("dump", words_.size() > 1 ? Json{{"node", name_of(place(1).node)}} : Json::object());
  }

  void route() { call("lid-route", {{"from", number(1)}, {"to", number(2)}}); }

  /// Unlink frees a port in ibsim, where `unplug` leaves the cable hanging beside it.
  void link() {
    const std::array ends{port(1), port(2)};
    if (ends[0] == ends[1]) throw Error(name_of(ends[0]) + " cannot be cabled to itself");
    for (const PortId end : ends) {
      if (fabric_[end].number == PortNumber::management)
        throw Error(name_of(end) + " takes no cable");
      if (fabric_[end].peer == PortId::none || is_unlinked(end)) continue;
      throw Error(
          fmt::format("{} is already cabled to {}", name_of(end), name_of(fabric_[end].peer)));
    }
    if (fabric_[ends[0]].peer == ends[1]) return change("plug", {{"port", name_of(ends[0])}});
    // Whatever would refuse the new cable must do so before the old ones go.
    const faults::Cabling& cabling = simulation_.cabling;
    simulation_.topology.check_compatible(cabling.end_of(ends[0]), cabling.end_of(ends[1]));
    for (const PortId end : ends) {
      if (cabling.removed.contains(fabric_[end].node))
        throw Error(name_of(fabric_[end].node) + " has been removed");
    }
    for (const PortId end : ends) {
      if (fabric_[end].peer != PortId::none) change("disconnect", {{"port", name_of(end)}});
    }
    change("connect", {{"port", name_of(ends[0])}, {"other", name_of(ends[1])}});
  }

  void unlink() { change_cables("unplug"); }
  void relink() { change_cables("plug"); }

  void clear() {
    const std::vector<PortId> ports = ports_of(place(1));
    for (const PortId id : ports) {
      if (fabric_[id].peer != PortId::none) change("unplug", {{"port", name_of(id)}});
    }
    for (const PortId id : ports) change("clear-port", {{"port", name_of(id)}});
  }

  void guid() {
    const Place at = place(1);
    if (!at.port || fabric_[at.node].is_switch()) {
      change("set-guid", {{"node", name_of(at.node)}, {"guid", guid_text(Guid{number(2)})}});
    } else {
      change("set-port-guid", {{"port", name_of(*at.port)}, {"guid", guid_text(Guid{number(2)})}});
    }
  }

  /// Each takes the place of the last one for that node or port.
  void error() {
    const Place at = place(1);
    const std::uint64_t percent = number(2);
    const std::uint64_t attribute = words_.size() > 3 ? number(3) : 0;
    if (percent > 100 || attribute > UINT16_MAX)
      throw Error("Error takes a rate from 0 to 100, and an attribute id up to 0xffff");
    const bool is_on_link =
        attribute == 0 && at.port && fabric_[*at.port].number != PortNumber::management;
    Json arguments{{"probability", static_cast<double>(percent) / 100}};
    if (attribute != 0) arguments["attribute"] = attribute;
    if (!is_on_link) arguments["node"] = name_of(at.node);
    if (is_on_link && percent > 0) {
      arguments["link"] = name_of(simulation_.names.cabled_port(name_of(*at.port)));
      // `drop` strikes both ways. This loses as many round trips as the full rate one way.
      arguments["probability"] = 1 - std::sqrt(1 - static_cast<double>(percent) / 100);
    }
    const auto label_of = [&](PortId id) { return "Error at port " + simulation_.names.id_of(id); };
    const std::string label =
        at.port ? label_of(*at.port) : "Error at node " + simulation_.names.id_of(at.node);
    simulation_.faults.undo_labelled(label);
    for (const PortId id : ports_of(at)) simulation_.faults.undo_labelled(label_of(id));
    if (percent == 0) return;
    change(attribute != 0 || (at.port && !is_on_link) ? "silence" : "drop", arguments);
    simulation_.faults.label(answer.result["fault"], label);
  }

  void base_lid() {
    Json arguments{{"port", name_of(port(1))}, {"lid", number(2)}};
    if (words_.size() > 3 && number(3) > 0) arguments["lmc"] = number(3);
    change("set-lid", arguments);
  }

  void performance_set() {
    std::string setting;
    for (std::size_t index = 2; index < words_.size(); ++index) setting += words_[index];
    const std::size_t equals = setting.find('=');
    const auto value = c_number(equals == std::string::npos ? "" : setting.substr(equals + 1));
    if (!value)
      throw Error("PerformanceSet needs ATTRIBUTE.FIELD=NUMBER, not " + topology::excerpt(setting));
    change("set-field",
           {{"port", name_of(port(1))}, {"field", setting.substr(0, equals)}, {"value", *value}});
  }

  Answer answer;

 private:
  struct Place {
    NodeId node{};
    std::optional<PortId> port;
  };

  static std::string console_help();

  /// "NODE", "NODE"[PORT] or "MODULE@ALIAS". A shell may have left the quotes on.
  [[nodiscard]] Place place(std::size_t index) const {
    std::string name = words_[index];
    if (name.starts_with('"')) std::erase(name, '"');
    const topology::Topology& topology = simulation_.topology;
    if (const auto alias = topology.presets().aliases.find(name);
        alias != topology.presets().aliases.end())
      return {alias->second.node, fabric_[alias->second.node].port(alias->second.port)};
    const std::size_t bracket = name.rfind('[');
    if (!name.ends_with(']') || bracket == std::string::npos || topology.find(name))
      return {simulation_.names.node(name), std::nullopt};
    const NodeId node = simulation_.names.node(name.substr(0, bracket));
    const auto number = c_number(name.substr(bracket + 1, name.size() - bracket - 2));
    if (!number || *number > fabric_[node].port_count || *number < fabric_[node].first_number()) {
      throw Error(fmt::format("{} has no port {}; its ports are {} to {}", name_of(node),
                              topology::excerpt(name.substr(bracket)), fabric_[node].first_number(),
                              fabric_[node].port_count));
    }
    return {node, fabric_[node].port(port_number(static_cast<unsigned>(*number)))};
  }

  [[nodiscard]] PortId port(std::size_t index) const {
    const Place at = place(index);
    return at.port.value_or(fabric_[at.node].first_port);
  }

  [[nodiscard]] std::vector<PortId> ports_of(const Place& at) const {
    return at.port ? std::vector{*at.port} : fabric_[at.node].ports();
  }

  [[nodiscard]] std::uint64_t number(std::size_t index) const {
    if (const auto value = c_number(words_[index])) return *value;
    throw Error(fmt::format("{}: {} is no number", words_[0], topology::excerpt(words_[index])));
  }

  template <class Id>
  [[nodiscard]] std::string name_of(Id id) const {
    return simulation_.names.of(id);
  }

  [[nodiscard]] bool is_unlinked(PortId id) const {
    return simulation_.faults.find(faults::Unplug{.cable = simulation_.cabling.cable_of(id)})
        .has_value();
  }

  void change_cables(const std::string& command) {
    const Place at = place(1);
    for (const PortId id : ports_of(at)) {
      if (at.port || fabric_[id].peer != PortId::none) change(command, {{"port", name_of(id)}});
    }
  }

  /// As in ibsim, it prints nothing.
  void change(const std::string& command, const Json& arguments) {
    answer.result = control_.run(command, arguments);
  }

  void call(const std::string& name, const Json& arguments) {
    change(name, arguments);
    answer.text = find_command(name).text_of(answer.result);
  }

  Control& control_;
  Simulation& simulation_;
  fabric::Fabric& fabric_;
  Words words_;
};

struct ConsoleForm {
  std::string_view name;
  std::string_view arguments;
  std::size_t fewest = 0;
  std::size_t most = 0;
  void (ConsoleCommand::*run)() = nullptr;
};

constexpr auto console_forms = std::to_array<ConsoleForm>({
    {"Link", R"("NODE"[PORT] "NODE"[PORT])", 2, 2, &ConsoleCommand::link},
    {"Unlink", R"("NODE"[PORT])", 1, 1, &ConsoleCommand::unlink},
    {"ReLink", R"("NODE"[PORT])", 1, 1, &ConsoleCommand::relink},
    {"Clear", R"("NODE"[PORT])", 1, 1, &ConsoleCommand::clear},
    {"Guid", R"("NODE"[PORT] GUID)", 2, 2, &ConsoleCommand::guid},
    {"Error", R"("NODE"[PORT] PERCENT [ATTRIBUTE-ID])", 2, 3, &ConsoleCommand::error},
    {"Baselid", R"("NODE"[PORT] LID [LMC])", 2, 3, &ConsoleCommand::base_lid},
    {"PerformanceSet", R"("NODE"[PORT] ATTRIBUTE.FIELD=VALUE)", 2, 4,
     &ConsoleCommand::performance_set},
    {"Dump", R"(["NODE"])", 0, 1, &ConsoleCommand::dump},
    {"Route", "FROM-LID TO-LID", 2, 2, &ConsoleCommand::route},
    {"Attached", "", 0, 0, &ConsoleCommand::attached},
    {"Start", "", 0, 0, &ConsoleCommand::nothing},
    {"Verbose", "[LEVEL]", 0, 1, &ConsoleCommand::verbose},
    {"X", "SLOT", 0, 1, &ConsoleCommand::free_slot},
    {"Help", "[COMMAND]", 0, 1, &ConsoleCommand::help},
    {"?", "[COMMAND]", 0, 1, &ConsoleCommand::help},
});

std::string ConsoleCommand::console_help() {
  std::string text = "\nibsim's commands work too, in any letter case:\n";
  for (const ConsoleForm& form : console_forms)
    text += fmt::format("{}\n", topology::trim(fmt::format("{:17}{}", form.name, form.arguments)));
  return text + "Wait             SECONDS\n!FILE\nQuit\n";
}

const ConsoleForm* find_console_form(const Words& words) {
  for (const ConsoleForm& form : console_forms) {
    if (!words.empty() && same_in_any_case(form.name, words[0])) return &form;
  }
  return nullptr;
}

}  // namespace

bool is_console_command(const topology::Topology& topology, const Words& words) {
  if (find_console_form(words) == nullptr) return false;
  if (words[0] == "help") return false;
  if (words[0] != "route") {
    return std::ranges::none_of(words, [](const auto& word) { return word.starts_with("--"); }) ||
           std::ranges::count(all_commands(), words[0], &Command::name) == 0;
  }
  return words.size() == 3 && std::all_of(words.begin() + 1, words.end(), [&](const auto& word) {
           return c_number(word).value_or(UINT64_MAX) <= UINT16_MAX && !topology.find(word);
         });
}

Answer run_console_command(Control& control, Simulation& simulation, const Words& words) {
  const ConsoleForm* form = find_console_form(words);
  if (form == nullptr)
    throw Error(topology::excerpt(words.at(0)) + " is none of ibsim's console commands");
  if (words.size() <= form->fewest || words.size() > form->most + 1)
    throw Error(fmt::format("usage: {} {}", form->name, form->arguments));
  ConsoleCommand command(control, simulation, words);
  (command.*form->run)();
  return std::move(command.answer);
}

void run_do_lines(Control& control, Simulation& simulation) {
  // Only ibsim's commands: a topology file must not write files or start programs. No program
  // runs yet, so there is nothing to wait for.
  Script script(
      [&](const Words& words) {
        run_console_command(control, simulation, words);
        return true;
      },
      [](auto /*span*/) {});
  for (const auto& [place, text] : simulation.topology.presets().commands) {
    try {
      if (script.run_line(text) == Script::Outcome::quit) return;
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", place, error.what()));
    }
  }
}

}  // namespace ibtwin::control
