// The connection managers of all hosts. Programs enter through CmFile, which this must outlive.
#pragma once

#include <memory>
#include <unordered_map>

#include "sim/host/kernel.hpp"
#include "sim/host/verbs/finding.hpp"

namespace ibtwin::host::cm {

class Host;

class Stack {
 public:
  explicit Stack(Kernel& kernel);
  ~Stack();

  [[nodiscard]] fabric::Clock& clock() const { return kernel_.fabric().clock(); }
  /// Made at first use: on most hosts of a large fabric nothing ever runs.
  Host& host(HostId id);

  /// For ids, TIDs and PSNs, which Linux draws at random. These look as random, but repeat from run
  /// to run. None is 0.
  std::uint32_t unique_number();

  /// Offers it a MAD of its class, and gives whether it has taken it. Linux would not let a program
  /// register for these. One that has done so here gets all that no id is waiting for.
  bool receive(const fabric::Arrival& arrival, bool has_other_receiver);
  /// It changes nothing in the fabric.
  void note_port_change(fabric::PortId port, bool must_reregister);
  /// Must follow when a device of the host has come or gone.
  void review_devices(HostId id);

  /// No real host learns of this. It only serves to say why something has failed.
  void note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet);
  /// Where a packet with that TID was last lost. `sent` tells a CM message from its answer.
  [[nodiscard]] std::optional<verbs::Drop> last_drop(
      std::uint64_t tid, std::optional<wire::Attribute> sent = {}) const;

 private:
  struct LostPacket {
    verbs::Drop drop;
    wire::Attribute attribute{};
  };

  [[nodiscard]] Host* find_host(fabric::PortId port) const;

  Kernel& kernel_;
  std::uint32_t numbers_given_ = 0;
  std::unordered_map<std::uint64_t, LostPacket> losses_;
  std::unordered_map<HostId, std::unique_ptr<Host>> hosts_;
};

}  // namespace ibtwin::host::cm
