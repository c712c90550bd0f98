// One end of a connection, or of a SIDR exchange: the state machine of IBA vol. 1, 12.9, with the
// choices of Linux's ib_cm.
#pragma once

#include <map>

#include "sim/host/cm/messages.hpp"

namespace ibtwin::host::cm {

class Connection;
class Stack;

/// How a host finds the connection that a message is for.
struct ConnectionTable {
  std::map<msg::CommunicationId, Connection*> by_local_id;
  /// These two tell a repeated request and a stale connection from a new one.
  std::map<std::pair<Guid, msg::CommunicationId>, Connection*> by_remote_id;
  std::map<std::pair<Guid, QpNumber>, Connection*> by_remote_qp;
  std::map<std::pair<Lid, msg::CommunicationId>, Connection*> sidr_requests;

  /// The one that a message belongs to or repeats the start of, or null.
  [[nodiscard]] Connection* find(const fabric::Packet& packet) const;
  /// The one whose peer has the QP that a new REQ or REP offers, or null.
  [[nodiscard]] Connection* find_stale(const Offer& offer) const;
};

class Connection final : private fabric::Timer {
 public:
  /// None of its methods may destroy the connection.
  class Owner {
   public:
    virtual ~Owner() = default;
    /// A message that has changed the state, other than an MRA.
    virtual void on_message(const wire::Mad& message) = 0;
    /// No try of this one was answered.
    virtual void on_silence(const wire::Mad& sent, unsigned tries, fabric::Time apart) = 0;
    virtual void on_established_by_program() = 0;
    virtual void on_timewait_exit() = 0;
  };

  enum class State : std::uint8_t {
    idle,
    req_sent,
    req_received,
    rep_sent,
    rep_received,
    established,
    dreq_sent,
    dreq_received,
    timewait,
    sidr_req_sent,
    sidr_req_received,
  };

  /// The envelope is that of all its messages.
  Connection(Stack& stack, ConnectionTable& table, Port& port, const fabric::Envelope& envelope,
             const Path& path, Owner& owner);
  /// Tells the peer, once.
  ~Connection() override;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] msg::CommunicationId remote_id() const { return remote_id_; }

  // One of these three starts it. Private data must fit its message.
  void send_req(std::uint64_t service_id, const Offer& offer, Bytes private_data);
  void send_sidr_req(std::uint64_t service_id, Bytes private_data);
  void take_request(const fabric::Packet& request);

  // These give EINVAL in the wrong state, and for too much private data.
  std::errc send_rep(const Offer& offer, Bytes private_data);
  std::errc send_rtu();
  std::errc send_rej(msg::rej::Reason reason, Bytes private_data = {});
  std::errc send_sidr_rep(msg::sidr_rep::Status status, QpNumber qp = {}, std::uint32_t q_key = 0,
                          Bytes private_data = {});
  std::errc send_dreq();
  std::errc send_drep();
  /// The program has had data on its QP, so the RTU must have been lost or overtaken.
  std::errc establish();

  void receive(const wire::Mad& message);

  /// Fills in what the QP needs to enter the state that `attributes` names.
  std::errc describe_qp(ib_uverbs_qp_attr& attributes) const;

 private:
  void on_expiry() override;
  [[nodiscard]] wire::Mad message_to_peer(wire::Attribute attribute) const;
  void send_until_answered(const wire::Mad& message);
  void note_peer(const wire::Mad& req_or_rep);
  void forget_peer();
  void enter_idle();
  void enter_timewait();
  void send_mra(msg::Subject subject);

  // Each gives whether the owner is to hear of the message.
  bool receive_rep(const wire::Mad& message);
  bool receive_rtu();
  bool receive_rej(const wire::Mad& message);
  bool receive_dreq(const wire::Mad& message);
  bool receive_drep();
  bool receive_sidr_rep();
  void receive_mra(const wire::Mad& message);

  ConnectionTable& table_;
  Port& port_;
  Owner& owner_;
  const fabric::Envelope envelope_;
  const Path path_;
  const msg::CommunicationId local_id_;
  msg::CommunicationId remote_id_ = msg::CommunicationId::none;
  State state_ = State::idle;
  std::uint64_t tid_;
  std::uint64_t service_id_ = 0;
  Offer own_;
  Offer peer_;
  /// For the QP, as an exponent. The time wait is as long.
  unsigned ack_timeout_;

  fabric::Time timeout_ = duration_of(response_timeout);
  unsigned max_retries_ = max_cm_retries;
  struct Unanswered {
    wire::Mad message;
    fabric::Time timeout{};
    unsigned tries = 0;
    bool has_mra = false;
  } unanswered_;
};

}  // namespace ibtwin::host::cm
