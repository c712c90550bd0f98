// One registration on a umad file: what it has sent, and what it is receiving.
#pragma once

#include <map>
#include <memory_resource>

#include "sim/host/mad/mad_port.hpp"
#include "sim/host/mad/rmpp.hpp"
#include "sim/host/mad/send.hpp"
#include "sim/host/mad/spare_block.hpp"

namespace ibtwin::host {

class UmadFile;
struct Finding;

class Agent {
 public:
  /// The port must have admitted the registration.
  Agent(UmadFile& file, MadPort& port, unsigned id, const Registration& registration);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  [[nodiscard]] const Registration& registration() const { return registration_; }
  [[nodiscard]] std::uint32_t tid_high() const { return tid_high_; }
  [[nodiscard]] MadPort& port() const { return port_; }
  [[nodiscard]] const UmadFile& file() const { return file_; }

  [[nodiscard]] bool has_sends() const { return !sends_.empty(); }

  /// `bytes` has at least the 36 that write() insists on.
  std::errc send(const Header& header, Bytes bytes);
  /// Whether an unfinished send of this agent forbids sending that packet.
  [[nodiscard]] bool collides_with(const fabric::Packet& packet) const;
  /// The unfinished send that a response or an RMPP control packet belongs to, or null.
  Send* find_send(const fabric::Arrival& arrival);
  /// Destroys the send.
  void finish(const Send& send);
  void report_timeout(const Send& send);

  void receive(const fabric::Arrival& arrival);
  /// Takes a whole message whose first packet was `arrival`. A response must match a send.
  void accept(const fabric::Arrival& arrival, Message message);
  /// Gives one MAD to the program with no further check.
  void hand_over(const fabric::Arrival& arrival);

  /// Blames the program, unless it is the built-in manager.
  void note(const Finding& finding) const;
  /// See Kernel::audit.
  void audit();

 private:
  /// The first segment of a longer reply that the kernel has left to the program to acknowledge.
  struct Unacknowledged {
    fabric::Packet segment;
    fabric::Time since;
  };

  /// A response is wanted only by a send, which it ends.
  bool is_wanted(const fabric::Arrival& arrival, const wire::Mad& first);
  [[nodiscard]] Header header_of(const fabric::Arrival& arrival) const;
  void queue(const fabric::Arrival& arrival, Message message);

  void check_response(const Header& header, const fabric::Packet& response) const;
  void check_answer(const Send& request, const wire::Mad& response) const;
  void expect_acknowledgement(const fabric::Packet& segment);
  void miss_acknowledgement();
  /// Tells the request's Send that a program has it.
  void mark_as_heard(const fabric::Packet& request) const;

  [[nodiscard]] bool has_kernel_rmpp() const {
    return registration_.rmpp_version == 1 && !registration_.user_rmpp;
  }
  /// Makes the kernel's changes to the first MAD of a write.
  void stamp(wire::Mad& first, bool is_segmented) const;
  [[nodiscard]] bool is_duplicate(const fabric::Packet& packet) const;
  std::errc send_packet(const Header& header, fabric::Packet& packet);
  Send& track(const Header& header, const fabric::Packet& packet);

  UmadFile& file_;
  MadPort& port_;
  unsigned id_;
  Registration registration_;
  std::uint32_t tid_high_;
  SpareBlock memory_;
  /// By TID. Only raw RMPP segments and MADs of different classes share one.
  std::pmr::multimap<std::uint64_t, Send> sends_;
  Rmpp rmpp_;
  std::unique_ptr<Unacknowledged> unacknowledged_;
};

}  // namespace ibtwin::host
