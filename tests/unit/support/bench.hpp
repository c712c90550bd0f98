// A simulation under the manual clock, and programs that use it through umad files.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sim/host/mad/umad_file.hpp"
#include "sim/simulation/simulation.hpp"

namespace ibtwin::test {

using namespace std::chrono_literals;

/// Adapters a and b on ports 1 and 2 of the eight-port switch s.
inline constexpr std::string_view two_hosts = R"(
Hca 1 "a"
[1] "s"[1]

Hca 1 "b"
[1] "s"[2]

Switch 8 "s"
[1] "a"[1]
[2] "b"[1]
)";

class Bench : public simulation::Simulation {
 public:
  explicit Bench(std::string_view net_file = two_hosts);

  /// Does what an SM would, directly: node N (from 0) gets LID N+1 on its first end port, routes
  /// are shortest, and cabled ports are Active. The SM's LID is 1.
  void activate();

  [[nodiscard]] fabric::PortId port_id(const std::string& node, unsigned number) const;
  fabric::Port& port(const std::string& node, unsigned number) {
    return fabric[port_id(node, number)];
  }
  void advance(fabric::Time span = 0ns) { fabric.run_for(span); }
};

struct Addressed {
  Lid lid = Lid::permissive;
  std::uint32_t timeout_ms = 0;
  std::uint32_t retries = 0;
  std::uint16_t p_key_index = 0;
  std::uint8_t sl = 0;
};

/// One umad file with one agent.
class Program {
 public:
  /// A method of 0 means none. SA is class version 2; vendor classes get the OUI 0x001405.
  Program(Bench& bench, const std::string& host, wire::MgmtClass kind, wire::Method method = {},
          unsigned rmpp_version = 0, unsigned umad = 0, host::Process opener = {});

  /// Writes, and lets the packets arrive.
  std::errc send(host::Bytes mad, Addressed to);
  std::errc send(const wire::Mad& mad, Addressed to) { return send(mad.bytes, to); }
  std::optional<host::Message> receive();
  /// Sends with a fresh TID and waits 100 ms. Empty if it timed out.
  std::optional<wire::Mad> ask(wire::Mad request, Addressed to = {});

  host::UmadFile& file() { return file_; }

 private:
  Bench& bench_;
  host::UmadFile file_;
  QpNumber qp_;
  std::uint32_t id_ = 0;
  std::uint32_t last_tid_ = 0;
};

/// A directed SMP that leaves by these ports in turn.
wire::Mad directed(wire::Method method, wire::Attribute attribute,
                   std::initializer_list<unsigned> path, std::uint32_t modifier = 0);

}  // namespace ibtwin::test
