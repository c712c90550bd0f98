// The OpenSMs that a fabric has started. They are numbered from 0, and stay listed after their end.
#pragma once

#include <deque>
#include <set>

#include "sim/control/opensm.hpp"

namespace ibtwin::control {

class Control;

class Managers {
 public:
  explicit Managers(Control& control) : control_(control) {}

  /// Each gives the numbers of those it has started.
  std::vector<unsigned> start_in_every_subnet(const OpenSm::Settings& settings);
  std::vector<unsigned> start(const std::vector<topology::End>& ports,
                              const OpenSm::Settings& settings);

  std::deque<OpenSm>& all() { return all_; }
  void signal(unsigned number, int signal);
  [[nodiscard]] bool is_frozen(unsigned number) const { return frozen_.contains(number); }

  /// Throws Error, once, for one that has failed.
  bool are_ready();
  /// A message for each that has ended by itself since the last call.
  std::vector<std::string> take_exit_messages();

 private:
  Control& control_;
  std::deque<OpenSm> all_;
  std::set<unsigned> frozen_;
  /// Those whose end was asked for, or has been told.
  std::set<unsigned> dismissed_;
};

}  // namespace ibtwin::control
