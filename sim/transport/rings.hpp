// The open umad files, as writers to rings in shared memory.
#pragma once

#include <utility>
#include <vector>

#include "sim/transport/umad_session.hpp"

namespace ibtwin::transport {

class Rings {
 public:
  void add(UmadSession& file) { files_.push_back(&file); }
  /// Its last writes still go out.
  void remove(UmadSession& file);

  [[nodiscard]] bool have_writes() const;
  /// Notes the writes so far, for take(). Whatever preceded them can be served in between.
  void look();
  void take();
  /// How many writes have been taken since the last call.
  unsigned count_taken() { return std::exchange(taken_, 0); }
  /// Whether one of those that were last taken came from that core.
  [[nodiscard]] bool has_writer_on(int cpu) const;
  /// Whether a busy file is written by one thread and read by another, as OpenSM's is.
  [[nodiscard]] bool has_client_with_two_threads() const;

  /// Tells the busy files whether they need a doorbell, and gives whether there are any. Before a
  /// sleep, have_writes() must be asked once more afterwards.
  bool attend(RealClock::time_point now, int spinning_on);

 private:
  std::vector<UmadSession*> files_;
  std::vector<UmadSession*> with_writes_;
  unsigned taken_ = 0;
};

}  // namespace ibtwin::transport
