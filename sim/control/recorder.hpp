// The running captures and traces of a fabric.
#pragma once

#include <deque>
#include <list>

#include "sim/control/command.hpp"
#include "sim/inspect/trace/trace.hpp"
#include "sim/os/growing_file.hpp"

namespace ibtwin::control {

/// It observes the fabric only while something is being recorded. Files are written as soon as the
/// packets under way have arrived.
class Recorder final : private fabric::Observer, private fabric::Timer {
 public:
  /// With neither, a capture has every packet once, as it is sent.
  struct Tap {
    fabric::PortId link = fabric::PortId::none;
    std::vector<NodeId> nodes;
    /// How much is kept of the payload of each data packet, and of all data packets together.
    std::size_t max_payload = 0;
    std::uint64_t max_data = 0;
  };

  struct Capture {
    Capture(const std::filesystem::path& path, Tap where)
        : file(path, "capture"), tap(std::move(where)) {}

    os::GrowingFile file;
    Tap tap;
    std::uint64_t data_bytes = 0;
    /// The data packets that came after `max_data` was reached.
    std::uint64_t left_out = 0;
  };

  struct TraceFile {
    TraceFile(const std::filesystem::path& path, inspect::TraceFilter wanted, bool as_json)
        : file(path, "trace"), filter(std::move(wanted)), is_json(as_json) {}

    os::GrowingFile file;
    inspect::TraceFilter filter;
    bool is_json;
  };

  Recorder(Simulation& simulation, Pace pace);
  ~Recorder() override;

  /// Both throw Error for a file that is being written already.
  void start_capture(const std::filesystem::path& path, Tap tap);
  void start_trace_file(const std::filesystem::path& path, inspect::TraceFilter filter,
                        bool as_json);
  /// Forgets the events so far, and keeps the latest `limit` from now on.
  void start_trace(inspect::TraceFilter filter, std::size_t limit);

  /// These give what they have ended, written in full. An empty path means all.
  std::list<Capture> stop_captures(const std::filesystem::path& path);
  std::list<TraceFile> stop_trace();

  /// The latest events that pass the filter, in their order.
  Json list(const inspect::TraceFilter& filter, std::size_t last);

 private:
  void on_send(const fabric::Packet& packet) override;
  void on_crossing(fabric::PortId exit, unsigned lane, const fabric::Packet& packet) override;
  void on_send(const fabric::Burst& burst) override;
  void on_crossing(fabric::PortId exit, unsigned lane, const fabric::Burst& burst) override;
  void on_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) override;
  void on_arrival(const fabric::Arrival& arrival) override;
  void on_refusal(const fabric::Arrival& arrival, fabric::Loss reason) override;
  void on_reassembly(const fabric::Arrival& first, std::uint32_t segments,
                     std::size_t length) override;
  void on_timeout(const fabric::Packet& sent) override;
  void on_expiry() override { flush(); }

  void check_unused(const std::filesystem::path& path) const;
  [[nodiscard]] bool is_tapped(const Tap& tap, fabric::PortId port) const;
  void write(Capture& capture, const fabric::Packet& packet, unsigned lane);
  void write(Capture& capture, const fabric::Burst& burst, unsigned lane);
  template <class Carried>
  void capture_sending(const Carried& packet);
  template <class Carried>
  void capture_crossing(fabric::PortId exit, unsigned lane, const Carried& packet);
  void record(inspect::TraceEvent event);
  void publish();
  void flush_soon();
  void flush();
  void update();

  const inspect::Names& names_;
  fabric::Fabric& fabric_;
  /// When the fabric started, counted from 1970; 0 under the manual clock.
  fabric::Time epoch_{};
  std::list<Capture> captures_;
  std::list<TraceFile> trace_files_;
  bool is_tracing_ = false;
  inspect::TraceFilter filter_;
  std::size_t limit_ = 0;
  std::deque<inspect::TraceEvent> events_;
  /// Held back, since an arrival may yet turn out to be a drop.
  std::optional<inspect::TraceEvent> latest_;
};

}  // namespace ibtwin::control
