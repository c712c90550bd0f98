#include "sim/host/verbs/qp/attributes.hpp"

#include <algorithm>

namespace ibtwin::host::verbs {
namespace {

namespace attribute = qp_attribute;
using wire::Service;

constexpr std::errc invalid = std::errc::invalid_argument;

struct Rule {
  std::uint32_t required = 0;
  std::uint32_t optional = 0;
};

/// Nothing for a change of state that is not allowed (IBA vol. 1, 11.2.5.2).
std::optional<Rule> rule_for(QpState from, QpState to, Service service) {
  using namespace attribute;
  using enum QpState;
  const auto only = [](bool applies, std::uint32_t mask) { return applies ? mask : 0; };
  const bool is_rc = service == Service::rc;
  const bool is_connected = service != Service::ud;
  const std::uint32_t rights = is_connected ? access_flags : q_key;
  const std::uint32_t retrying = only(is_rc, timeout | retry_count | rnr_retry | max_reads);
  const std::uint32_t responding = only(is_rc, max_peer_reads | min_rnr_timer);
  const std::uint32_t migrating = only(is_connected, alternate_path | migration_state);
  const std::uint32_t running = current_state | rights | migrating | only(is_rc, min_rnr_timer);

  if (to == reset || (to == error && from != reset)) return Rule{};
  if (from == reset && to == init) return Rule{.required = p_key_index | port | rights};
  if (from == init && to == init) return Rule{.optional = p_key_index | port | rights};
  if (from == init && to == rtr) {
    return Rule{only(is_connected, address | path_mtu | peer | receive_psn) | responding,
                p_key_index | rights | only(is_connected, alternate_path)};
  }
  if (from == rtr && to == rts) return Rule{send_psn | retrying, running};
  if ((from == rts || from == sqd) && to == rts) return Rule{.optional = running};
  if (from == rts && to == sqd) return Rule{.optional = notify_drained};
  if (from == sqd && to == sqd) {
    return Rule{.optional = p_key_index | rights | only(is_connected, address) | migrating |
                            only(is_rc, port) | retrying | responding};
  }
  if (from == sqe && to == rts) return Rule{.optional = current_state | rights};
  return std::nullopt;
}

void check_mask(QpState from, QpState to, Service service, std::uint32_t mask) {
  const std::optional<Rule> rule = rule_for(from, to, service);
  if (!rule) {
    refuse(invalid, "a QP cannot go from {} to {}. The way up is RESET, INIT, RTR, RTS", name(from),
           name(to));
  }
  if (const std::uint32_t missing = rule->required & ~mask) {
    refuse(invalid, "from {} to {}, the mask for {} lacks {}", name(from), name(to), name(service),
           attribute_names(missing));
  }
  if (const std::uint32_t extra = mask & ~(rule->required | rule->optional | attribute::state)) {
    refuse(invalid, "from {} to {}, the mask for {} must not have {}", name(from), name(to),
           name(service), attribute_names(extra));
  }
}

std::uint8_t at_most(unsigned highest, std::string_view field, std::uint8_t value) {
  if (value > highest) refuse(invalid, "{} is {}, and can be at most {}", field, value, highest);
  return value;
}

void set_path(QpAttributes& attributes, const ib_uverbs_modify_qp& request,
              const Adapter& adapter) {
  const auto has = [&](std::uint32_t bit) { return (request.attr_mask & bit) != 0; };
  if (has(attribute::port)) {
    attributes.port = adapter.fabric()[adapter.checked_port(request.port_num)].number;
  }
  if (has(attribute::p_key_index)) {
    if (request.pkey_index >= adapter.node().model->p_keys) {
      refuse(invalid, "pkey_index is {}, and the table has {} entries. Give the index, not the key",
             request.pkey_index, adapter.node().model->p_keys);
    }
    attributes.p_key_index = request.pkey_index;
  }
  if (has(attribute::address)) {
    attributes.address = checked_address(request.dest, adapter);
    if (attributes.address.port != attributes.port) {
      refuse(invalid, "ah_attr.port_num is {}, and the QP is on port {}", request.dest.port_num,
             raw(attributes.port));
    }
  }
  if (has(attribute::path_mtu)) {
    const wire::Mtu highest = adapter.fabric()[adapter.checked_port(raw(attributes.port))].info.get(
        wire::port_info::mtu_cap);
    if (request.path_mtu == 0 || request.path_mtu > raw(highest)) {
      refuse(invalid, "path_mtu is {}, and must be from IBV_MTU_256 (1) to IBV_MTU_{} ({})",
             request.path_mtu, bytes_in(highest), raw(highest));
    }
    attributes.path_mtu = static_cast<wire::Mtu>(request.path_mtu);
  }
  if (has(attribute::alternate_path) ||
      (has(attribute::migration_state) && request.path_mig_state != 0)) {
    refuse(std::errc::operation_not_supported, "the device has no automatic path migration");
  }
}

void set_transport(QpAttributes& attributes, const ib_uverbs_modify_qp& request,
                   const Adapter& adapter) {
  const auto has = [&](std::uint32_t bit) { return (request.attr_mask & bit) != 0; };
  if (has(attribute::q_key)) attributes.q_key = request.qkey;
  if (has(attribute::access_flags)) attributes.access = request.qp_access_flags;
  if (has(attribute::peer)) attributes.peer = QpNumber{request.dest_qp_num & wire::qp_number_mask};
  if (has(attribute::receive_psn)) attributes.receive_psn = wire::Psn{} + request.rq_psn;
  if (has(attribute::send_psn)) attributes.send_psn = wire::Psn{} + request.sq_psn;
  if (has(attribute::timeout)) attributes.timeout = at_most(31, "timeout", request.timeout);
  if (has(attribute::retry_count)) {
    attributes.retry_count = at_most(7, "retry_cnt", request.retry_cnt);
  }
  if (has(attribute::rnr_retry)) attributes.rnr_retry = at_most(7, "rnr_retry", request.rnr_retry);
  if (has(attribute::min_rnr_timer)) {
    attributes.min_rnr_timer = at_most(31, "min_rnr_timer", request.min_rnr_timer);
  }
  if (has(attribute::max_reads)) {
    adapter.check(Limit::rd_atom, "max_rd_atomic", request.max_rd_atomic);
    attributes.max_reads = request.max_rd_atomic;
  }
  if (has(attribute::max_peer_reads)) {
    adapter.check(Limit::rd_atom, "max_dest_rd_atomic", request.max_dest_rd_atomic);
    attributes.max_peer_reads = request.max_dest_rd_atomic;
  }
  if (has(attribute::notify_drained))
    attributes.notifies_drained = request.en_sqd_async_notify != 0;
}

using GidBytes = wire::Block<16>;
constexpr wire::Field<std::uint64_t> gid_prefix{.bit = 0, .width = 64};
constexpr wire::Field<Guid> gid_guid{.bit = 64, .width = 64};

}  // namespace

QpAttributes modified(QpAttributes attributes, const ib_uverbs_modify_qp& request, Service service,
                      const Adapter& adapter) {
  const QpState from = attributes.state;
  if ((request.attr_mask & attribute::state) != 0) {
    attributes.state = QpState{at_most(raw(QpState::error), "qp_state", request.qp_state)};
  }
  check_mask(from, attributes.state, service, request.attr_mask);
  if ((request.attr_mask & attribute::current_state) != 0 && request.cur_qp_state != raw(from)) {
    refuse(invalid, "cur_qp_state is {}, and the QP is in {}", request.cur_qp_state, name(from));
  }
  if (attributes.state == QpState::reset) return {};
  set_path(attributes, request, adapter);
  set_transport(attributes, request, adapter);
  return attributes;
}

AddressVector checked_address(const ib_uverbs_qp_dest& given, const Adapter& adapter) {
  const fabric::Port& port = adapter.fabric()[adapter.checked_port(given.port_num)];
  AddressVector address{.port = port.number,
                        .destination = Lid{given.dlid},
                        .sl = at_most(15, "ah_attr.sl", given.sl),
                        .path_bits = given.src_path_bits,
                        .static_rate = given.static_rate};
  if (given.is_global == 0) return address;
  if (given.sgid_index >= port.info.get(wire::port_info::guid_cap) ||
      gid_of(adapter.fabric(), adapter.place(port.number), given.sgid_index).guid == Guid::none) {
    refuse(invalid, "sgid_index is {}, and port {} has no GID there", given.sgid_index,
           given.port_num);
  }
  const GidBytes gid = GidBytes::from(given.dgid);
  address.global = {.destination = {.prefix = gid.get(gid_prefix), .guid = gid.get(gid_guid)},
                    .flow_label = given.flow_label & 0xf'ffffU,
                    .source_index = given.sgid_index,
                    .hop_limit = given.hop_limit,
                    .traffic_class = given.traffic_class};
  return address;
}

ib_uverbs_qp_dest to_abi(const AddressVector& address) {
  ib_uverbs_qp_dest result{.dlid = raw(address.destination),
                           .sl = address.sl,
                           .src_path_bits = address.path_bits,
                           .static_rate = address.static_rate,
                           .port_num = raw(address.port)};
  if (!address.global) return result;
  GidBytes gid;
  gid.set(gid_prefix, address.global->destination.prefix);
  gid.set(gid_guid, address.global->destination.guid);
  std::ranges::copy(gid.bytes, result.dgid);
  result.flow_label = address.global->flow_label;
  result.sgid_index = address.global->source_index;
  result.hop_limit = address.global->hop_limit;
  result.traffic_class = address.global->traffic_class;
  result.is_global = 1;
  return result;
}

}  // namespace ibtwin::host::verbs
