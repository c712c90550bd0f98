// What programs have done wrong, as bare facts. inspect/findings.hpp puts them into words.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/observer.hpp"
#include "sim/host/verbs/finding.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

struct Finding {
  enum class Kind : std::uint8_t {
    short_buffer,
    duplicate_tid,
    response_with_timeout,
    unread_queue,
    full_queue,
    reply_needs_rmpp,
    route_refused,
    route_broken,
    port_unmanaged,
    sm_gone,
    not_the_sm,
    sa_refusal,
    unused_p_key_index,
    verbs,
  };

  Kind kind{};
  /// What the program sent, or for reply_needs_rmpp what it got.
  fabric::Packet packet;
  /// The bytes that a message needs, unread messages, a timeout in ms, or the SM's LID.
  std::size_t amount = 0;
  /// The bytes that a short read offered.
  std::size_t room = 0;
  wire::Status status = wire::Status::ok;
  /// Where and why a directed route broke.
  fabric::PortId place = fabric::PortId::none;
  fabric::Loss loss{};
  /// All that there is to say about one of the last kind.
  verbs::Finding verbs{};
};

/// Repeats are folded into the first of their kind, and the number of entries is limited.
class Findings {
 public:
  static constexpr std::size_t max_entries = 1000;

  struct Culprit {
    std::string process;
    int pid = 0;
    HostId host{};
    fabric::PortId port = fabric::PortId::none;
  };

  struct Entry {
    Finding first;
    Culprit culprit;
    fabric::Time time{};
    std::uint64_t count = 0;
  };

  void add(const Finding& finding, const Culprit& culprit, fabric::Time time);
  /// In the order of their first occurrence.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// How many found no room.
  [[nodiscard]] std::uint64_t left_out() const { return left_out_; }

  /// The first port whose sm_lid a program has read as 0, which in itself is nothing wrong.
  [[nodiscard]] fabric::PortId port_seen_without_sm() const { return without_sm_; }
  void note_port_without_sm(fabric::PortId port) {
    if (without_sm_ == fabric::PortId::none) without_sm_ = port;
  }

 private:
  using Key = std::tuple<Finding::Kind, std::string, HostId, std::uint64_t>;

  std::vector<Entry> entries_;
  std::map<Key, std::size_t> indexes_;
  std::uint64_t left_out_ = 0;
  fabric::PortId without_sm_ = fabric::PortId::none;
};

}  // namespace ibtwin::host
