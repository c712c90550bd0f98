#include "sim/host/cm/connection.hpp"

#include <tuple>

#include "sim/host/cm/abi.hpp"
#include "sim/host/cm/stack.hpp"
#include "sim/host/verbs/abi.hpp"

namespace ibtwin::host::cm {
namespace {

using RejectReason = msg::rej::Reason;

/// The upper half of our TIDs, which no agent of a umad file gets.
constexpr std::uint64_t cm_tid_high = std::uint64_t{0x0100'0000} << 32U;

template <class Map>
Connection* connection_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

template <class Map>
void erase_own(Map& map, const typename Map::key_type& key, const Connection* own) {
  if (connection_in(map, key) == own) map.erase(key);
}

bool fits(wire::Attribute message, Bytes private_data) {
  return private_data.size() <= msg::private_data_size(message);
}

}  // namespace

Connection* ConnectionTable::find(const fabric::Packet& packet) const {
  const wire::Mad& message = packet.mad;
  const wire::Attribute kind = message.get(wire::mad::attribute);
  const msg::CommunicationId sender = message.get(msg::local_id);
  if (kind == msg::req::attribute)
    return connection_in(by_remote_id, {message.get(msg::req::ca_guid), sender});
  if (kind == msg::sidr_req::attribute)
    return connection_in(sidr_requests, {packet.envelope.source, sender});
  // It repeats the id of the request.
  if (kind == msg::sidr_rep::attribute) return connection_in(by_local_id, sender);
  // Whoever gives up on a REQ has not learnt our id.
  if (kind == msg::rej::attribute && message.get(msg::rej::reason) == RejectReason::timeout)
    return connection_in(by_remote_id, {message.get(msg::rej::ca_guid), sender});

  Connection* found = connection_in(by_local_id, message.get(msg::remote_id));
  if (found == nullptr) return nullptr;
  const bool may_answer_req =
      found->state() == Connection::State::req_sent && kind != msg::dreq::attribute;
  return may_answer_req || found->remote_id() == sender ? found : nullptr;
}

Connection* ConnectionTable::find_stale(const Offer& offer) const {
  return connection_in(by_remote_qp, {offer.ca_guid, offer.qp});
}

Connection::Connection(Stack& stack, ConnectionTable& table, Port& port,
                       const fabric::Envelope& envelope, const Path& path, Owner& owner)
    : Timer(stack.clock()),
      table_(table),
      port_(port),
      owner_(owner),
      envelope_(envelope),
      path_(path),
      local_id_{stack.unique_number()},
      tid_(cm_tid_high | raw(local_id_)),
      ack_timeout_(path.get(wire::sa::path_record::life.value()) + 1) {
  table.by_local_id[local_id_] = this;
}

Connection::~Connection() {
  // At most one of these is in order in any state.
  std::ignore =
      send_rej(state_ == State::req_sent ? RejectReason::timeout : RejectReason::consumer);
  std::ignore = send_dreq();
  std::ignore = send_drep();
  std::ignore = send_sidr_rep(msg::sidr_rep::Status::rejected);
  forget_peer();
  table_.by_local_id.erase(local_id_);
}

// Sending

wire::Mad Connection::message_to_peer(wire::Attribute attribute) const {
  wire::Mad message = msg::make_message(attribute, tid_);
  message.set(msg::local_id, local_id_);
  message.set(msg::remote_id, remote_id_);
  return message;
}

void Connection::send_until_answered(const wire::Mad& message) {
  unanswered_ = {.message = message, .timeout = timeout_, .tries = 1};
  start(timeout_);
  port_.send(envelope_, message);
}

void Connection::send_req(std::uint64_t service_id, const Offer& offer, Bytes private_data) {
  wire::Mad message = message_to_peer(msg::req::attribute);
  write_req(message, offer, path_, service_id);
  write_private_data(message, private_data);
  own_ = offer;
  timeout_ += 2 * duration_of(path_.get(wire::sa::path_record::life.value()));
  state_ = State::req_sent;
  send_until_answered(message);
}

void Connection::send_sidr_req(std::uint64_t service_id, Bytes private_data) {
  wire::Mad message = message_to_peer(msg::sidr_req::attribute);
  message.set(msg::sidr_req::p_key, path_.get(wire::sa::path_record::p_key));
  message.set(msg::sidr_req::service_id, service_id);
  write_private_data(message, private_data);
  state_ = State::sidr_req_sent;
  send_until_answered(message);
}

std::errc Connection::send_rep(const Offer& offer, Bytes private_data) {
  if (state_ != State::req_received || !fits(msg::rep::attribute, private_data))
    return std::errc::invalid_argument;
  wire::Mad message = message_to_peer(msg::rep::attribute);
  write_rep(message, offer);
  write_private_data(message, private_data);
  own_ = offer;
  own_.transport = peer_.transport;
  own_.retry_count = peer_.retry_count;
  state_ = State::rep_sent;
  send_until_answered(message);
  return ok;
}

std::errc Connection::send_rtu() {
  if (state_ != State::rep_received) return std::errc::invalid_argument;
  state_ = State::established;
  port_.send(envelope_, message_to_peer(msg::rtu::attribute));
  return ok;
}

void Connection::send_mra(msg::Subject subject) {
  wire::Mad message = message_to_peer(msg::mra::attribute);
  message.set(msg::mra::subject, subject);
  message.set(msg::mra::service_timeout, service_timeout);
  port_.send(envelope_, message);
}

std::errc Connection::send_rej(RejectReason reason, Bytes private_data) {
  const bool is_under_way = state_ >= State::req_sent && state_ <= State::rep_received;
  if (!is_under_way || !fits(msg::rej::attribute, private_data)) return std::errc::invalid_argument;
  wire::Mad message = message_to_peer(msg::rej::attribute);
  message.set(msg::rej::subject, state_ == State::req_received   ? msg::Subject::req
                                 : state_ == State::rep_received ? msg::Subject::rep
                                                                 : msg::Subject::other);
  message.set(msg::rej::reason, reason);
  if (reason == RejectReason::timeout) {
    message.set(msg::rej::information_length, sizeof(Guid));
    message.set(msg::rej::ca_guid, own_.ca_guid);
  }
  write_private_data(message, private_data);
  // After a REP the peer's QP may have sent already.
  state_ == State::rep_sent ? enter_timewait() : enter_idle();
  port_.send(envelope_, message);
  return ok;
}

std::errc Connection::send_sidr_rep(msg::sidr_rep::Status status, QpNumber qp, std::uint32_t q_key,
                                    Bytes private_data) {
  if (state_ != State::sidr_req_received || !fits(msg::sidr_rep::attribute, private_data))
    return std::errc::invalid_argument;
  wire::Mad message = msg::make_message(msg::sidr_rep::attribute, tid_);
  message.set(msg::local_id, remote_id_);
  message.set(msg::sidr_rep::status, status);
  message.set(msg::sidr_rep::qp, qp);
  message.set(msg::sidr_rep::service_id, service_id_);
  message.set(msg::sidr_rep::q_key, q_key);
  write_private_data(message, private_data);
  enter_idle();
  port_.send(envelope_, message);
  return ok;
}

std::errc Connection::send_dreq() {
  if (state_ != State::established) return std::errc::invalid_argument;
  wire::Mad message = message_to_peer(msg::dreq::attribute);
  message.set(wire::mad::tid, cm_tid_high | raw(local_id_));
  message.set(msg::dreq::remote_qp, peer_.qp);
  state_ = State::dreq_sent;
  send_until_answered(message);
  return ok;
}

std::errc Connection::send_drep() {
  if (state_ != State::dreq_received) return std::errc::invalid_argument;
  enter_timewait();
  port_.send(envelope_, message_to_peer(msg::drep::attribute));
  return ok;
}

std::errc Connection::establish() {
  if (state_ == State::established) return std::errc::already_connected;
  if (!receive_rtu()) return std::errc::invalid_argument;
  owner_.on_established_by_program();
  return ok;
}

// Changes of state

void Connection::note_peer(const wire::Mad& req_or_rep) {
  remote_id_ = req_or_rep.get(msg::local_id);
  peer_ = offer_in(req_or_rep);
  table_.by_remote_id[{peer_.ca_guid, remote_id_}] = this;
  table_.by_remote_qp[{peer_.ca_guid, peer_.qp}] = this;
}

void Connection::forget_peer() {
  erase_own(table_.by_remote_id, {peer_.ca_guid, remote_id_}, this);
  erase_own(table_.by_remote_qp, {peer_.ca_guid, peer_.qp}, this);
  erase_own(table_.sidr_requests, {envelope_.destination, remote_id_}, this);
}

void Connection::enter_idle() {
  stop();
  forget_peer();
  state_ = State::idle;
}

void Connection::enter_timewait() {
  forget_peer();
  state_ = State::timewait;
  start(duration_of(ack_timeout_));
}

void Connection::on_expiry() {
  if (state_ == State::timewait) {
    state_ = State::idle;
    return owner_.on_timewait_exit();
  }
  if (unanswered_.tries <= max_retries_) {
    ++unanswered_.tries;
    start(unanswered_.timeout);
    return port_.send(envelope_, unanswered_.message);
  }
  state_ == State::dreq_sent ? enter_timewait() : enter_idle();
  owner_.on_silence(unanswered_.message, unanswered_.tries, unanswered_.timeout);
}

// Receiving

void Connection::take_request(const fabric::Packet& request) {
  const wire::Mad& message = request.mad;
  tid_ = message.get(wire::mad::tid);
  service_id_ = service_id_in(message);
  if (message.get(wire::mad::attribute) == msg::sidr_req::attribute) {
    remote_id_ = message.get(msg::local_id);
    table_.sidr_requests[{request.envelope.source, remote_id_}] = this;
    state_ = State::sidr_req_received;
    return;
  }
  note_peer(message);
  // The QP is set up before the program has chosen its own values.
  own_ = {.responder_resources = peer_.initiator_depth,
          .initiator_depth = peer_.responder_resources,
          .transport = peer_.transport,
          .retry_count = peer_.retry_count};
  timeout_ = duration_of(message.get(msg::req::local_response_timeout));
  max_retries_ = message.get(msg::req::max_retries);
  state_ = State::req_received;
}

void Connection::receive(const wire::Mad& message) {
  bool is_news = false;
  switch (raw(message.get(wire::mad::attribute))) {
    // Linux sends an MRA only when the peer has grown impatient.
    case raw(msg::req::attribute):
      if (state_ == State::req_received) send_mra(msg::Subject::req);
      break;
    case raw(msg::mra::attribute): receive_mra(message); break;
    case raw(msg::rej::attribute): is_news = receive_rej(message); break;
    case raw(msg::rep::attribute): is_news = receive_rep(message); break;
    case raw(msg::rtu::attribute): is_news = receive_rtu(); break;
    case raw(msg::dreq::attribute): is_news = receive_dreq(message); break;
    case raw(msg::drep::attribute): is_news = receive_drep(); break;
    case raw(msg::sidr_rep::attribute): is_news = receive_sidr_rep(); break;
    default: break;
  }
  if (is_news) owner_.on_message(message);
}

void Connection::receive_mra(const wire::Mad& message) {
  const msg::Subject subject = message.get(msg::mra::subject);
  const bool is_awaited = (state_ == State::req_sent && subject == msg::Subject::req) ||
                          (state_ == State::rep_sent && subject == msg::Subject::rep);
  if (!is_awaited || std::exchange(unanswered_.has_mra, true)) return;
  unanswered_.timeout =
      duration_of(message.get(msg::mra::service_timeout)) + duration_of(ack_timeout_);
  start(unanswered_.timeout);
}

bool Connection::receive_rep(const wire::Mad& message) {
  if (state_ == State::established) port_.send(envelope_, message_to_peer(msg::rtu::attribute));
  if (state_ == State::rep_received) send_mra(msg::Subject::rep);
  if (state_ != State::req_sent) return false;
  if (Connection* stale = table_.find_stale(offer_in(message))) {
    wire::Mad rejection = message_to_peer(msg::rej::attribute);
    rejection.set(msg::remote_id, message.get(msg::local_id));
    rejection.set(msg::rej::subject, msg::Subject::rep);
    rejection.set(msg::rej::reason, RejectReason::stale_connection);
    port_.send(envelope_, rejection);
    std::ignore = stale->send_dreq();
    return false;
  }
  stop();
  note_peer(message);
  own_.responder_resources = peer_.initiator_depth;
  own_.initiator_depth = peer_.responder_resources;
  ack_timeout_ = ack_timeout_for(message.get(msg::rep::target_ack_delay), ack_timeout_ - 1);
  state_ = State::rep_received;
  return true;
}

bool Connection::receive_rtu() {
  if (state_ != State::rep_sent) return false;
  stop();
  state_ = State::established;
  return true;
}

bool Connection::receive_rej(const wire::Mad& message) {
  if (state_ < State::req_sent || state_ > State::dreq_sent) return false;
  const bool is_stale = message.get(msg::rej::reason) == RejectReason::stale_connection;
  state_ >= State::rep_received || is_stale ? enter_timewait() : enter_idle();
  return true;
}

bool Connection::receive_dreq(const wire::Mad& message) {
  if (message.get(msg::dreq::remote_qp) != own_.qp) return false;
  if (state_ == State::timewait) port_.send(envelope_, message_to_peer(msg::drep::attribute));
  if (state_ != State::rep_sent && state_ != State::established && state_ != State::dreq_sent)
    return false;
  stop();
  tid_ = message.get(wire::mad::tid);
  state_ = State::dreq_received;
  return true;
}

bool Connection::receive_drep() {
  if (state_ != State::dreq_sent && state_ != State::dreq_received) return false;
  enter_timewait();
  return true;
}

bool Connection::receive_sidr_rep() {
  if (state_ != State::sidr_req_sent) return false;
  enter_idle();
  return true;
}

std::errc Connection::describe_qp(ib_uverbs_qp_attr& attributes) const {
  namespace mask = verbs::qp_attribute;
  using verbs::QpState;
  const auto wanted = static_cast<QpState>(attributes.qp_state);
  const State first = wanted == QpState::init ? State::req_sent : State::req_received;
  if (state_ < first || state_ > State::established) return std::errc::invalid_argument;
  const bool is_rc = own_.transport == msg::Transport::rc;
  if (wanted == QpState::init) {
    constexpr std::uint32_t fetching = verbs::access::remote_read | verbs::access::remote_atomic;
    attributes.qp_attr_mask = mask::state | mask::access_flags | mask::p_key_index | mask::port;
    attributes.qp_access_flags =
        verbs::access::remote_write | (own_.responder_resources > 0 ? fetching : 0);
    attributes.pkey_index = find_p_key(port_.live(), envelope_.p_key).value_or(0);
    attributes.port_num = raw(port_.live().number);
  } else if (wanted == QpState::rtr) {
    attributes.qp_attr_mask = mask::state | mask::address | mask::path_mtu | mask::peer |
                              mask::receive_psn |
                              (is_rc ? mask::max_peer_reads | mask::min_rnr_timer : 0);
    attributes.ah_attr = port_.address_along(path_);
    attributes.path_mtu = path_.get(wire::sa::path_record::mtu.value());
    attributes.dest_qp_num = raw(peer_.qp);
    attributes.max_dest_rd_atomic = own_.responder_resources;
  } else if (wanted == QpState::rts) {
    constexpr std::uint32_t retrying =
        mask::retry_count | mask::rnr_retry | mask::max_reads | mask::timeout;
    attributes.qp_attr_mask = mask::state | mask::send_psn | (is_rc ? retrying : 0);
    // In Linux, each end names the PSN that it expects to receive.
    attributes.sq_psn = peer_.starting_psn;
    attributes.retry_cnt = own_.retry_count;
    attributes.rnr_retry = peer_.rnr_retry_count;
    attributes.max_rd_atomic = own_.initiator_depth;
    attributes.timeout = static_cast<std::uint8_t>(ack_timeout_);
  } else {
    return std::errc::invalid_argument;
  }
  return ok;
}

}  // namespace ibtwin::host::cm
