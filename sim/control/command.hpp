// What a command is made of. Each file in commands/ adds a group of them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>

#include "sim/arguments/arguments.hpp"
#include "sim/control/outside.hpp"
#include "sim/simulation/simulation.hpp"

namespace ibtwin::control {

using simulation::Pace;
using simulation::Simulation;

class CheckJob;
class Control;
class EventLog;
class PathJob;
class Recorder;
class SysfsExport;
struct ScriptedAgent;

/// Things that one command makes, and later commands name by their number.
template <class Thing>
struct Numbered {
  std::map<std::uint64_t, std::shared_ptr<Thing>> by_number;
  std::uint64_t last_number = 0;
};

using SysfsExports = std::map<std::filesystem::path, std::shared_ptr<SysfsExport>>;

/// All that a command's function can ask for.
using Available = std::tuple<Arguments&, Simulation&, Pace&, SubnetManagers&, AttachedPrograms&,
                             EventLog&, Recorder&, Numbered<ScriptedAgent>&, Numbered<CheckJob>&,
                             Numbered<PathJob>&, SysfsExports&>;

/// Calls a function with those of the available things that its parameters name, such as
/// `Json status(Simulation&, const Arguments&)`. Any other parameter fails the build.
class Handler {
 public:
  template <class Function>
  Handler(Function function) : call_(bind(std::function(function))) {}

  Json operator()(const Available& available) const { return call_(available); }

 private:
  template <class... Needs>
  static auto bind(const std::function<Json(Needs...)>& function) {
    return [function](const Available& available) {
      return function(std::get<std::remove_cvref_t<Needs>&>(available)...);
    };
  }

  std::function<Json(const Available&)> call_;
};

/// A command checks all that it is given before it changes anything.
struct Command {
  enum class Effect : std::uint8_t { query, change };

  std::string_view name;
  Effect effect = Effect::query;
  std::string_view help;
  /// A line for `ctl` that suits the default fabric.
  std::string_view example;
  std::vector<Parameter> parameters;
  Handler run;
  /// How `ctl` prints the result, where the plain way will not do.
  std::function<std::string(const Json&)> show;
  /// Decides `ctl`'s exit status. With a "timeout" parameter, `ctl` asks again until it holds.
  std::function<bool(const Json&)> is_success;

  [[nodiscard]] Signature signature() const { return {name, parameters}; }
  [[nodiscard]] std::string text_of(const Json& result) const;
};

using Commands = std::vector<Command>;
using Effect = Command::Effect;

/// The commands under one heading of `help`.
struct Subject {
  std::string_view title;
  Commands commands;
};

const std::vector<Subject>& all_subjects();
const Commands& all_commands();
/// Throws Error with the nearest names. - and _ are alike.
const Command& find_command(std::string_view typed);

/// For a command whose result is a text.
inline std::string show_text(const Json& text) { return text; }

}  // namespace ibtwin::control
