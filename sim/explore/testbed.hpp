// The running fabric of one episode, and the passing of its time.
#pragma once

#include "sim/explore/episode.hpp"
#include "sim/explore/smp_watch.hpp"

namespace ibtwin::explore {

/// Ends an episode at once. It is no Error: the episode has done its job.
struct Failure {
  std::string signature;
  std::string detail;
  bool is_crash = false;
};

class Testbed {
 public:
  /// No OpenSM runs yet.
  Testbed(const Subject& subject, std::uint64_t seed, const std::filesystem::path& trace);
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  ~Testbed();

  twin::Twin& twin() { return twin_; }
  /// The result of a line for `ibtwin ctl`. Throws Error.
  Json ctl(const std::string& line);
  void with_watch(const std::function<void(SmpWatch&)>& work);

  fabric::Time now();
  /// Returns at that moment, or earlier when a step is due. Throws Failure if an SM has died.
  void run_until(fabric::Time moment);
  void check_managers();
  /// Starts an OpenSM in each subnet, and returns when each has sent its first SMP, which takes
  /// seconds under valgrind. Throws Error if one ends before that.
  void start_opensms();
  /// How many that has started.
  [[nodiscard]] unsigned subnets() const { return subnets_; }
  /// Those that have not ended, by their SMInfo.
  unsigned count_masters();
  /// Whether an SM has been killed or stopped, so that another may have to take over.
  [[nodiscard]] bool has_lost_a_manager() const { return has_lost_a_manager_; }

 private:
  twin::Twin twin_;
  std::unique_ptr<SmpWatch> watch_;
  unsigned subnets_ = 0;
  bool has_lost_a_manager_ = false;
};

}  // namespace ibtwin::explore
