// Listening, connecting and disconnecting.
#include <tuple>

#include "sim/fabric/packets/forwarding.hpp"
#include "sim/host/cm/cm_file.hpp"
#include "sim/host/cm/id.hpp"
#include "sim/host/cm/stack.hpp"
#include "sim/host/verbs/abi.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin::host::cm {
namespace {

namespace ip_header = msg::ip_header;

ip_header::Header ip_header_in(const wire::Mad& request) {
  return ip_header::Header::from(msg::private_data_of(request).first<ip_header::Header::size>());
}

sa_family_t family_in(const ip_header::Header& header) {
  const unsigned version = header.get(ip_header::ip_version);
  if (header.get(ip_header::version) != 0) return AF_UNSPEC;
  return version == 4 ? AF_INET : version == 6 ? AF_INET6 : AF_UNSPEC;
}

QpType qp_type_in(const wire::Mad& request) {
  if (request.get(wire::mad::attribute) == msg::sidr_req::attribute) return QpType::ud;
  return request.get(msg::req::transport) == msg::Transport::uc ? QpType::uc : QpType::rc;
}

Bytes private_data_in(const rdma_ucm_conn_param& parameters) {
  return Bytes(parameters.private_data).first(parameters.private_data_len);
}

}  // namespace

/// A request for an IP address starts its private data with both ends' addresses.
std::size_t Id::header_size() const {
  return source_.family == AF_IB ? 0 : ip_header::Header::size;
}

std::string Id::peer_text() const {
  const auto owner = destination_.family == AF_INET
                         ? interface_with(host_.kernel(), destination_.ip())
                         : std::nullopt;
  return fmt::format("port {} of {}", destination_.port,
                     owner ? host_.kernel().hosts()[owner->host].name : destination_.text());
}

std::errc Id::listen(std::uint32_t backlog) {
  constexpr std::uint32_t max_backlog = 1024;
  if (state_ != State::bound) {
    if (const std::errc error = bind({.family = AF_INET}); error != ok) return error;
  }
  if (const std::errc error = check_sharing(false); error != ok) return error;
  reuses_address_ = false;
  backlog_ = backlog == 0 ? max_backlog : std::min(backlog, max_backlog);
  state_ = State::listening;
  host_.note_listener();
  return ok;
}

bool Id::listens_for(const Port& at, const wire::Mad& request) const {
  if (port_ != nullptr && port_ != &at) return false;
  if (source_.family == AF_IB) return true;
  const ip_header::Header header = ip_header_in(request);
  if (family_in(header) == AF_UNSPEC) return false;
  if (source_.is_any()) return family_in(header) == source_.family || is_for_one_family_ == false;
  return family_in(header) == source_.family &&
         header.part<AddressBytes>(ip_header::destination_offset) == source_.bytes;
}

std::optional<msg::rej::Reason> Id::take_request(Port& at, const fabric::Arrival& request) {
  const wire::Mad& message = request.packet.mad;
  if (qp_type_in(message) != qp_type_) return msg::rej::Reason::consumer;
  const bool is_sidr = qp_type_ == QpType::ud;
  const Path back = is_sidr ? Path() : path_back(request.packet);
  const std::optional<fabric::Envelope> envelope =
      is_sidr ? return_envelope(host_.kernel().fabric(), request) : at.envelope_along(back);
  if (!envelope) return msg::rej::Reason::invalid_gid;
  Id* made =
      file->unread_requests(*this) < backlog_ ? host_.add_id(*file, space_, qp_type_) : nullptr;
  if (made == nullptr) {
    report(FindingKind::cm_connection,
           verbs::because("A request to port {} was rejected, since the backlog of {} was full. "
                          "Read the events sooner, or give rdma_listen a larger one.",
                          source_.port, backlog_));
    return msg::rej::Reason::consumer;
  }

  made->attach(at);
  if (!is_sidr) {
    made->path_ = back;
    made->p_key_ = back.get(wire::sa::path_record::p_key);
    made->source_gid_ = get_gid(back, wire::sa::path_record::source_gid);
    made->destination_gid_ = get_gid(back, wire::sa::path_record::destination_gid);
  }
  made->take_addresses(*this, request.packet);
  made->state_ = State::connecting;
  Connection::Owner& owner = *made;
  made->connection_.emplace(host_.stack(), host_.connections(), at, *envelope, back, owner)
      .take_request(request.packet);

  rdma_ucm_event_resp event = event_about(message);
  event.uid = user_handle;
  event.id = made->handle_;
  event.event = raw(EventType::connect_request);
  file->push({.owner = this, .request = made, .response = event});
  return std::nullopt;
}

void Id::take_addresses(const Id& listener, const fabric::Packet& request) {
  if (listener.source_.family == AF_IB) {
    source_ = SocketAddress::of(source_gid_, p_key_, service_id_in(request.mad));
    destination_ = SocketAddress::of(destination_gid_, p_key_, 0);
    return;
  }
  const ip_header::Header header = ip_header_in(request.mad);
  source_ = {.family = family_in(header),
             .bytes = header.part<AddressBytes>(ip_header::destination_offset),
             .port = listener.source_.port};
  destination_ = {.family = family_in(header),
                  .bytes = header.part<AddressBytes>(ip_header::source_offset),
                  .port = header.get(ip_header::source_port)};
}

Offer Id::offer_of(const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece) const {
  constexpr std::uint8_t most_retries = 7;
  return {.ca_guid = port_->node_guid(),
          .qp = QpNumber{parameters.qp_num & wire::qp_number_mask},
          .starting_psn = receive_psn_,
          .responder_resources = parameters.responder_resources,
          .initiator_depth = parameters.initiator_depth,
          .transport = qp_type_ == QpType::uc ? msg::Transport::uc : msg::Transport::rc,
          .retry_count = std::min(parameters.retry_count, most_retries),
          .rnr_retry_count = std::min(parameters.rnr_retry_count, most_retries),
          .has_flow_control = (parameters.flow_control & 1U) != 0,
          .has_srq = parameters.srq != 0,
          .vendor_id = ece.vendor_id,
          .vendor_options = ece.attr_mod};
}

std::errc Id::connect(const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece) {
  if (state_ != State::route_resolved || !path_ || parameters.valid == 0)
    return std::errc::invalid_argument;
  const auto envelope = port_->envelope_along(*path_);
  if (!envelope) return std::errc::invalid_argument;
  const bool is_sidr = qp_type_ == QpType::ud;
  const std::size_t room =
      msg::private_data_size(is_sidr ? msg::sidr_req::attribute : msg::req::attribute) -
      header_size();
  if (parameters.private_data_len > room) {
    report(FindingKind::cm_connection,
           verbs::because("rdma_connect gave EINVAL: private_data_len is {}, and there is room "
                          "for {}.",
                          parameters.private_data_len, room));
    return std::errc::invalid_argument;
  }
  ip_header::Header header;
  header.set(ip_header::ip_version, source_.family == AF_INET ? 4 : 6);
  header.set(ip_header::source_port, source_.port);
  header.put(ip_header::source_offset, source_.bytes);
  header.put(ip_header::destination_offset, destination_.bytes);
  std::vector<std::uint8_t> data(header_size() + parameters.private_data_len);
  std::ranges::copy(private_data_in(parameters),
                    std::copy_n(header.bytes.begin(), header_size(), data.begin()));

  state_ = State::connecting;
  Connection::Owner& owner = *this;
  Connection& connection =
      connection_.emplace(host_.stack(), host_.connections(), *port_, *envelope, *path_, owner);
  if (is_sidr) {
    connection.send_sidr_req(service_id(destination_), data);
  } else {
    connection.send_req(service_id(destination_), offer_of(parameters, ece), data);
  }
  return ok;
}

std::errc Id::accept(const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece) {
  if (state_ != State::connecting || !connection_) return std::errc::invalid_argument;
  std::errc error = ok;
  if (qp_type_ == QpType::ud) {
    q_key_ = source_.family == AF_IB && parameters.qkey != 0 ? parameters.qkey : default_q_key();
    error = connection_->send_sidr_rep(msg::sidr_rep::Status::success, offer_of(parameters, ece).qp,
                                       q_key_, private_data_in(parameters));
  } else if (parameters.valid != 0) {
    error = connection_->send_rep(offer_of(parameters, ece), private_data_in(parameters));
  } else {
    // This is how librdmacm says that the active end's QP is ready.
    error = connection_->send_rtu();
  }
  if (error != ok) std::ignore = reject(msg::rej::Reason::consumer, {});
  return error;
}

std::errc Id::reject(msg::rej::Reason reason, Bytes private_data) {
  if (!connection_) return std::errc::invalid_argument;
  if (qp_type_ != QpType::ud) return connection_->send_rej(reason, private_data);
  return connection_->send_sidr_rep(msg::sidr_rep::Status::rejected, {}, 0, private_data);
}

std::errc Id::disconnect() {
  if (!connection_) return std::errc::invalid_argument;
  if (connection_->send_dreq() != ok) std::ignore = connection_->send_drep();
  return ok;
}

std::errc Id::notify(std::uint32_t event) {
  if (!connection_ || event != raw(verbs::Event::communication_established))
    return std::errc::invalid_argument;
  return connection_->establish();
}

std::uint32_t Id::default_q_key() const {
  // The broadcast group's, which a host that has only just begun to use the CM may not know yet.
  constexpr std::uint32_t usual_ipoib_q_key = 0x0b1b;
  if (space_ != PortSpace::ipoib) return udp_q_key;
  const auto& broadcast = port_->groups().broadcast();
  return broadcast ? broadcast->get(wire::sa::member_record::q_key) : usual_ipoib_q_key;
}

std::errc Id::describe_qp(ib_uverbs_qp_attr& attributes) {
  namespace mask = verbs::qp_attribute;
  if (port_ == nullptr) return std::errc::invalid_argument;
  attributes.rq_psn = receive_psn_;
  if (connection_ && qp_type_ != QpType::ud) {
    const std::errc error = connection_->describe_qp(attributes);
    attributes.timeout = ack_timeout_.value_or(attributes.timeout);
    return error;
  }
  const auto index = find_p_key(port_->live(), p_key_);
  if (!index) return std::errc::no_such_file_or_directory;
  attributes.pkey_index = *index;
  attributes.port_num = raw(port_->live().number);
  attributes.qp_attr_mask = mask::state | mask::p_key_index | mask::port |
                            (qp_type_ == QpType::ud ? mask::q_key : mask::access_flags);
  if (qp_type_ == QpType::ud) attributes.qkey = q_key_ = default_q_key();
  return ok;
}

// Events

rdma_ucm_event_resp Id::event_about(const wire::Mad& message) const {
  const Bytes data =
      msg::private_data_of(message).subspan(msg::is_request(message) ? header_size() : 0);
  rdma_ucm_event_resp event{};
  if (qp_type_ == QpType::ud) {
    event.param.ud = {.private_data_len = static_cast<std::uint8_t>(data.size())};
    std::ranges::copy(data, event.param.ud.private_data);
    return event;
  }
  rdma_ucm_conn_param& shown = event.param.conn;
  if (message.get(wire::mad::attribute) != msg::rej::attribute) {
    // What the peer may start is what this end must be able to answer, and the reverse.
    const Offer offer = offer_in(message);
    shown = {.qp_num = raw(offer.qp),
             .srq = offer.has_srq,
             .responder_resources = offer.initiator_depth,
             .initiator_depth = offer.responder_resources,
             .flow_control = offer.has_flow_control,
             .retry_count = offer.retry_count,
             .rnr_retry_count = offer.rnr_retry_count};
    event.ece = {.vendor_id = offer.vendor_id, .attr_mod = offer.vendor_options};
  }
  shown.private_data_len = static_cast<std::uint8_t>(data.size());
  std::ranges::copy(data, shown.private_data);
  return event;
}

void Id::on_message(const wire::Mad& message) {
  if (state_ != State::connecting) return;
  switch (raw(message.get(wire::mad::attribute))) {
    case raw(msg::rep::attribute):
      return raise(EventType::connect_response, 0, event_about(message));
    case raw(msg::rtu::attribute): return raise(EventType::established);
    case raw(msg::rej::attribute): return on_rejection(message);
    case raw(msg::sidr_rep::attribute): return on_sidr_rep(message);
    default: state_ = State::disconnected; return raise(EventType::disconnected);
  }
}

void Id::on_rejection(const wire::Mad& message) {
  const msg::rej::Reason reason = message.get(msg::rej::reason);
  if (reason == msg::rej::Reason::invalid_service_id) {
    report(
        FindingKind::cm_connection,
        verbs::because("The connection to {} was rejected: nothing listens there.", peer_text()));
  } else if (reason == msg::rej::Reason::stale_connection) {
    report(FindingKind::cm_connection,
           verbs::because("The connection with {} was rejected as stale: that end still had one "
                          "with the same QP of this adapter, and is now ending it.",
                          peer_text()));
  }
  raise(EventType::rejected, raw(reason), event_about(message));
}

void Id::on_sidr_rep(const wire::Mad& message) {
  namespace sidr_rep = msg::sidr_rep;
  rdma_ucm_event_resp event = event_about(message);
  const sidr_rep::Status status = message.get(sidr_rep::status);
  if (status == sidr_rep::Status::unsupported) {
    report(FindingKind::cm_connection,
           verbs::because("The request to {} was refused: nothing listens there.", peer_text()));
  }
  if (status != sidr_rep::Status::success) return raise(EventType::unreachable, raw(status), event);
  const std::uint32_t q_key = message.get(sidr_rep::q_key);
  if (q_key == 0 || (q_key_ != 0 && q_key_ != q_key))
    return raise(EventType::address_error, -EINVAL, event);
  event.param.ud.qp_num = raw(message.get(sidr_rep::qp));
  event.param.ud.qkey = q_key_ = q_key;
  event.param.ud.ah_attr = port_->address_along(path_.value_or(Path()));
  raise(EventType::established, 0, event);
}

void Id::on_silence(const wire::Mad& sent, unsigned tries, fabric::Time apart) {
  const wire::Attribute attribute = sent.get(wire::mad::attribute);
  report(FindingKind::cm_connection,
         verbs::because("The {} to {} got no answer in {} tries, {:.3g} s apart.",
                        name_of(wire::MgmtClass::communication, attribute), peer_text(), tries,
                        std::chrono::duration<double>(apart).count()),
         host_.stack().last_drop(sent.get(wire::mad::tid), attribute));
  if (attribute != msg::dreq::attribute) return raise(EventType::unreachable, -ETIMEDOUT);
  state_ = State::disconnected;
  raise(EventType::disconnected, -ETIMEDOUT);
}

void Id::on_timewait_exit() {
  if (state_ == State::disconnected) raise(EventType::timewait_exit);
}

}  // namespace ibtwin::host::cm
