// What a kernel-RMPP agent does with the RMPP packets that reach it.
#pragma once

#include <map>

#include "sim/fabric/observer.hpp"
#include "sim/host/mad/reassembly.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::host {

class Rmpp {
 public:
  explicit Rmpp(Agent& agent) : agent_(agent) {}

  void receive(const fabric::Arrival& arrival);
  /// 1, unless the packet answers an RMPP request whose sender has offered more.
  [[nodiscard]] std::uint32_t first_window(const fabric::Packet& packet) const;

 private:
  friend class Reassembly;

  /// Each gives the status to abort with, or ok.
  wire::rmpp::Status check_and_take(const fabric::Arrival& arrival);
  wire::rmpp::Status take_data(const fabric::Arrival& arrival);
  wire::rmpp::Status take_ack(const fabric::Arrival& arrival);

  void refuse(const fabric::Arrival& arrival, fabric::Loss reason) const;
  void end_transfer(const fabric::Arrival& arrival);
  void send_ack(const fabric::Arrival& cause, std::uint32_t segment, std::uint32_t window);
  void send_abort(const fabric::Arrival& cause, wire::rmpp::Status status);

  Agent& agent_;
  std::map<TransferId, Reassembly> reassemblies_;
};

}  // namespace ibtwin::host
