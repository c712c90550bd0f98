#include "sim/host/mad/losses.hpp"

#include "sim/wire/rmpp.hpp"

namespace ibtwin::host {
namespace {

std::optional<Finding::Kind> kind_of_loss(const MadPort& sender, fabric::Loss reason,
                                          const fabric::Packet& request) {
  using fabric::Loss;
  using Kind = Finding::Kind;
  const wire::Mad& mad = request.mad;
  if (reason == Loss::fault || reason == Loss::firmware_queue_full || reason == Loss::ethernet)
    return std::nullopt;
  if (reason == Loss::unused_p_key_index) return Kind::unused_p_key_index;
  // An SM probes routes that have changed under it, and talks before and after other SMs do.
  if (sender.is_sm()) return std::nullopt;
  if (reason == Loss::no_such_port || reason == Loss::not_a_switch ||
      reason == Loss::bad_hop_pointer) {
    return Kind::route_broken;
  }
  const Lid destination = request.envelope.destination;
  if (destination == Lid::permissive) return std::nullopt;
  if (sender.port().state() == wire::PortState::init) return Kind::port_unmanaged;
  if (reason != Loss::nobody_registered) return std::nullopt;

  const wire::MgmtClass kind = mad.get(wire::mad::mgmt_class);
  const bool is_for_sa =
      kind == wire::MgmtClass::administration && mad.get(wire::mad::method) != wire::Method::report;
  const bool is_for_sm =
      kind == wire::MgmtClass::subnet && mad.get(wire::mad::attribute) == wire::smp::sm_info;
  if (destination != sender.port().info.get(wire::port_info::sm_lid)) {
    return is_for_sa ? std::optional(Kind::not_the_sm) : std::nullopt;
  }
  return is_for_sa || is_for_sm ? std::optional(Kind::sm_gone) : std::nullopt;
}

}  // namespace

std::optional<Finding> finding_behind(const MadPort& sender, fabric::PortId at, fabric::Loss reason,
                                      const fabric::Packet& request) {
  const wire::Mad& mad = request.mad;
  // An RMPP ACK looks like a request, but is none.
  if (wire::rmpp::is_active(mad) && mad.get(wire::rmpp::type) != wire::rmpp::Type::data) {
    return std::nullopt;
  }
  const auto kind = kind_of_loss(sender, reason, request);
  if (!kind) return std::nullopt;
  // An SM that is there, but does not serve this method or version, has not gone.
  const bool has_sm = sender.fabric()[at].shows_sm();
  if (has_sm && (kind == Finding::Kind::sm_gone || kind == Finding::Kind::not_the_sm)) {
    return std::nullopt;
  }
  return Finding{.kind = *kind,
                 .packet = request,
                 .amount = raw(sender.port().info.get(wire::port_info::sm_lid)),
                 .place = at,
                 .loss = reason};
}

}  // namespace ibtwin::host
