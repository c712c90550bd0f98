// The one interface behind `ibtwin ctl`, Python and the C++ API: named commands, with JSON in and
// out.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <typeindex>

#include "sim/inspect/names.hpp"
#include "sim/simulation/pace.hpp"
#include "sim/simulation/simulation.hpp"

namespace ibtwin::transport {
class Sessions;
}

namespace ibtwin::control {

/// It belongs to the fabric's thread. The commands are in commands/.
class Control {
 public:
  struct Setting {
    std::filesystem::path shim;
    std::string socket;
    /// Private, and removed with the fabric.
    std::filesystem::path directory;
    std::uint64_t seed = 0;
    simulation::Pace pace = simulation::Pace::real;
  };

  struct Event {
    fabric::Time time;
    std::string text;
  };

  Control(simulation::Simulation& target, transport::Sessions& clients, Setting given);
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  ~Control();

  /// The request is {"verb": NAME, "arguments": {...}} or {"words": [...]}, with the "directory"
  /// that relative paths start from. The response is {"error": TEXT}, or has the "result" and
  /// "ok". For words it also has the "text" to print, and "patience" if they may be tried again.
  std::string respond(std::string_view request);
  /// The same, but throws Error and gives nothing.
  void insist(std::string_view request);

  /// State that a group of commands keeps. It is made at first use, from a Control&.
  template <class Part>
  Part& part() {
    for (const auto& [type, made] : parts_) {
      if (type == typeid(Part)) return *static_cast<Part*>(made.get());
    }
    auto made = std::make_shared<Part>(*this);
    parts_.emplace_back(typeid(Part), made);
    return *made;
  }

  /// The latest changes, for messages about a failed wait.
  void note(std::string text);
  [[nodiscard]] const std::deque<Event>& events() const { return events_; }

  simulation::Simulation& simulation;
  fabric::Fabric& fabric;
  transport::Sessions& sessions;
  const inspect::Names names;
  const Setting setting;

 private:
  std::deque<Event> events_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> parts_;
};

}  // namespace ibtwin::control
