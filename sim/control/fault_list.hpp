// The faults that are in force, each with its undo.
#pragma once

#include <map>

#include "sim/control/command.hpp"

namespace ibtwin::control {

class FaultList {
 public:
  struct Fault {
    /// What it holds, such as one cable's plug. No two faults have the same; most have none.
    std::string key;
    /// Running this command with these arguments makes it again.
    std::string command;
    Json arguments;
    std::function<void()> undo;
    fabric::Time made{};
  };

  explicit FaultList(Control& control) : clock_(control.fabric.clock()) {}

  /// The id that the next fault will get.
  [[nodiscard]] unsigned next_id() const { return last_id_ + 1; }
  /// Records a fault that the command has made, and gives the command's result.
  Json add(const Arguments& arguments, std::function<void()> undo, std::string key = {});
  /// Has `make` add a fault under the id that it had in a snapshot.
  void add_as(unsigned id, const std::function<void()>& make);
  Fault& at(unsigned id) { return faults_.at(id); }
  /// The result that the fault with this key gave, or null.
  [[nodiscard]] Json find(const std::string& key) const;

  /// Each gives false if there is no such fault.
  bool undo(unsigned id);
  bool undo(const std::string& key);
  /// For a fault that has run its course.
  void forget(unsigned id) { faults_.erase(id); }

  [[nodiscard]] const std::map<unsigned, Fault>& all() const { return faults_; }

 private:
  const fabric::Clock& clock_;
  std::map<unsigned, Fault> faults_;
  unsigned last_id_ = 0;
};

template <class Id>
std::string fault_key(std::string_view kind, Id id) {
  return fmt::format("{} {}", kind, raw(id));
}

}  // namespace ibtwin::control
