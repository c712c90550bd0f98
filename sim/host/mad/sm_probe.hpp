// Asks the program that is a port's SM for its SMInfo. Question and answer stay inside the kernel,
// so no counter moves, no fault meets them and no trace shows them.
#pragma once

#include <optional>

#include "sim/host/mad/mad_port.hpp"
#include "sim/wire/sm_info.hpp"

namespace ibtwin::host {

/// An SM changes its state around the SMPs that it sends and receives. The probe asks a few times
/// after each burst of those, and so costs nothing while the SM is silent.
class SmProbe final : private fabric::Timer {
 public:
  explicit SmProbe(MadPort& port);
  ~SmProbe() override;

  /// The latest answer. Empty if no program has given one, or that program has gone.
  [[nodiscard]] std::optional<wire::SmState> state() const { return state_; }
  /// Whether the SM has sent no SMP since it gave that answer.
  [[nodiscard]] bool is_current() const { return state_ && smps_at_answer_ == smps_; }
  /// Does nothing while an answer is owed.
  void ask();
  /// For when another program becomes the port's SM.
  void forget();

  /// The process that would be asked, or 0.
  [[nodiscard]] int pid() const;
  /// How many SMPs the port's programs have sent.
  [[nodiscard]] std::uint64_t smps() const { return smps_; }
  /// Whether it has configured a node, as only a master does.
  [[nodiscard]] bool has_configured() const { return has_configured_; }
  /// Whether some SMP of the port still waits for its response.
  [[nodiscard]] bool has_requests() const;

  /// The port shows it each SMP of its programs. True for the answer, which goes no further.
  bool takes(const wire::Mad& smp);

 private:
  void on_expiry() override;
  [[nodiscard]] Agent* find_sm() const;

  MadPort& port_;
  std::optional<wire::SmState> state_;
  bool is_owed_ = false;
  bool has_configured_ = false;
  std::uint64_t smps_ = 0;
  std::uint64_t smps_at_answer_ = 0;
  fabric::Time pause_{};
};

}  // namespace ibtwin::host
