// Asks an SA for PathRecords, with MADs, as any program would.
#pragma once

#include <optional>
#include <vector>

#include "sim/host/mad/umad_file.hpp"
#include "sim/inspect/routes/route_check.hpp"

namespace ibtwin::inspect {

struct PathQuestion {
  Lid destination = Lid::none;
  /// None for the paths from all ports.
  Lid source = Lid::none;
  /// Without it the SA chooses the partition.
  std::optional<PKey> p_key;
};

struct PathAnswer {
  Lid source = Lid::none;
  PKey p_key{};
  unsigned sl = 0;
  /// As a PathRecord encodes them.
  unsigned mtu_code = 0;
  unsigned rate_code = 0;
};

/// It asks from the SM's own port, so that no link is crossed and a bad route does not matter.
class PathLevels final : private host::UmadFile::Reader {
 public:
  /// `on_answer` may start a timer, and do nothing else with the fabric. Throws Error.
  PathLevels(host::Kernel& kernel, fabric::PortId sm_port, std::function<void()> on_answer);

  /// For the PathRecords from all ports to this LID.
  void ask(Lid destination) { ask(PathQuestion{destination}); }
  void ask(const PathQuestion& question);
  [[nodiscard]] bool has_answer() const { return file_.front() != nullptr; }
  /// Both throw Error, with what the SA did in place of answering.
  std::vector<PathAnswer> take_paths();
  void take_answer(LevelsBySource& levels);

 private:
  void on_message() override { on_answer_(); }
  [[nodiscard]] std::size_t unread() const override { return 0; }

  const fabric::Fabric& fabric_;
  fabric::PortId port_;
  std::function<void()> on_answer_;
  host::UmadFile file_;
  std::uint32_t agent_ = 0;
  std::uint32_t last_tid_ = 0;
};

}  // namespace ibtwin::inspect
