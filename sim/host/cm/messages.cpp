#include "sim/host/cm/messages.hpp"

namespace ibtwin::host::cm {
namespace {

void write_primary_path(wire::Mad& message, const Path& path) {
  namespace record = wire::sa::path_record;
  namespace req = msg::req;
  const bool is_local = path.get(record::hop_limit) <= 1;
  message.set(req::p_key, path.get(record::p_key));
  message.set(req::path_mtu, path.get(record::mtu.value()));
  message.set(req::local_lid, is_local ? path.get(record::source_lid) : Lid::permissive);
  message.set(req::remote_lid, is_local ? path.get(record::destination_lid) : Lid::permissive);
  req::local_gid.set(message, get_gid(path, record::source_gid));
  req::remote_gid.set(message, get_gid(path, record::destination_gid));
  message.set(req::flow_label, path.get(record::flow_label));
  message.set(req::rate, path.get(record::rate.value()));
  message.set(req::traffic_class, path.get(record::traffic_class));
  message.set(req::hop_limit, path.get(record::hop_limit));
  message.set(req::sl, path.get(record::sl));
  message.set(req::is_subnet_local, is_local);
  message.set(req::ack_timeout, ack_timeout_for(adapter_ack_delay, path.get(record::life.value())));
}

}  // namespace

void write_req(wire::Mad& message, const Offer& offer, const Path& path, std::uint64_t service_id) {
  namespace req = msg::req;
  message.set(wire::mad::modifier, offer.vendor_options);
  message.set(req::vendor_id, offer.vendor_id);
  message.set(req::service_id, service_id);
  message.set(req::ca_guid, offer.ca_guid);
  message.set(req::qp, offer.qp);
  message.set(req::responder_resources, offer.responder_resources);
  message.set(req::initiator_depth, offer.initiator_depth);
  message.set(req::transport, offer.transport);
  message.set(req::flow_control, offer.has_flow_control);
  message.set(req::starting_psn, offer.starting_psn);
  message.set(req::retry_count, offer.retry_count);
  message.set(req::rnr_retry_count, offer.rnr_retry_count);
  message.set(req::has_srq, offer.has_srq);
  message.set(req::remote_response_timeout, response_timeout);
  message.set(req::local_response_timeout, response_timeout);
  message.set(req::max_retries, max_cm_retries);
  write_primary_path(message, path);
}

void write_rep(wire::Mad& message, const Offer& offer) {
  namespace rep = msg::rep;
  message.set(wire::mad::modifier, offer.vendor_options);
  for (unsigned byte = 0; byte < rep::vendor_id.size(); ++byte)
    message.set(rep::vendor_id[byte], offer.vendor_id >> (16 - 8 * byte));
  message.set(rep::ca_guid, offer.ca_guid);
  message.set(rep::qp, offer.qp);
  message.set(rep::starting_psn, offer.starting_psn);
  message.set(rep::responder_resources, offer.responder_resources);
  message.set(rep::initiator_depth, offer.initiator_depth);
  message.set(rep::target_ack_delay, adapter_ack_delay);
  message.set(rep::flow_control, offer.has_flow_control);
  message.set(rep::rnr_retry_count, offer.rnr_retry_count);
  message.set(rep::has_srq, offer.has_srq);
}

void write_private_data(wire::Mad& message, Bytes data) {
  std::ranges::copy(data, message.bytes.end() - std::ssize(msg::private_data_of(message)));
}

Offer offer_in(const wire::Mad& message) {
  namespace req = msg::req;
  namespace rep = msg::rep;
  if (message.get(wire::mad::attribute) == req::attribute) {
    return {.ca_guid = message.get(req::ca_guid),
            .qp = message.get(req::qp),
            .starting_psn = message.get(req::starting_psn),
            .responder_resources = message.get(req::responder_resources),
            .initiator_depth = message.get(req::initiator_depth),
            .transport = message.get(req::transport),
            .retry_count = message.get(req::retry_count),
            .rnr_retry_count = message.get(req::rnr_retry_count),
            .has_flow_control = message.get(req::flow_control),
            .has_srq = message.get(req::has_srq),
            .vendor_id = message.get(req::vendor_id),
            .vendor_options = message.get(wire::mad::modifier)};
  }
  Offer offer{.ca_guid = message.get(rep::ca_guid),
              .qp = message.get(rep::qp),
              .starting_psn = message.get(rep::starting_psn),
              .responder_resources = message.get(rep::responder_resources),
              .initiator_depth = message.get(rep::initiator_depth),
              .rnr_retry_count = message.get(rep::rnr_retry_count),
              .has_flow_control = message.get(rep::flow_control),
              .has_srq = message.get(rep::has_srq),
              .vendor_options = message.get(wire::mad::modifier)};
  for (const auto byte : rep::vendor_id)
    offer.vendor_id = offer.vendor_id << 8U | message.get(byte);
  return offer;
}

std::uint64_t service_id_in(const wire::Mad& request) {
  static_assert(msg::req::service_id.bit == msg::sidr_req::service_id.bit);
  return request.get(msg::req::service_id);
}

Path path_back(const fabric::Packet& request) {
  namespace record = wire::sa::path_record;
  namespace req = msg::req;
  const wire::Mad& message = request.mad;
  const auto lid = [&](wire::Field<Lid> field, Lid in_header) {
    return message.get(field) == Lid::permissive ? in_header : message.get(field);
  };
  Path path;
  path.set(record::service_id, service_id_in(message));
  set_gid(path, record::destination_gid, req::local_gid.of(message));
  set_gid(path, record::source_gid, req::remote_gid.of(message));
  path.set(record::destination_lid, lid(req::local_lid, request.envelope.source));
  path.set(record::source_lid, lid(req::remote_lid, request.envelope.destination));
  path.set(record::flow_label, message.get(req::flow_label));
  path.set(record::hop_limit, request.envelope.global ? UINT8_MAX : 0);
  path.set(record::traffic_class, message.get(req::traffic_class));
  path.set(record::reversible, true);
  path.set(record::p_key, message.get(req::p_key));
  path.set(record::sl, message.get(req::sl));
  set_exactly(path, record::mtu, message.get(req::path_mtu));
  set_exactly(path, record::rate, message.get(req::rate));
  set_exactly(path, record::life, std::max(message.get(req::ack_timeout), 1U) - 1);
  return path;
}

}  // namespace ibtwin::host::cm
