#include "sim/inspect/trace/describe.hpp"

#include <fmt/format.h>

#include <map>

#include "sim/wire/names.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::inspect {
namespace {

using NameTable = std::map<unsigned, std::string_view>;

}  // namespace

std::string class_name(const wire::Mad& mad) { return name_of(mad.get(wire::mad::mgmt_class)); }
std::string method_name(const wire::Mad& mad) { return name_of(mad.get(wire::mad::method)); }

std::string attribute_name(const wire::Mad& mad) {
  return name_of(mad.get(wire::mad::mgmt_class), mad.get(wire::mad::attribute));
}

std::string title_of(const wire::Mad& mad) {
  return fmt::format("{} {}({})", class_name(mad), method_name(mad), attribute_name(mad));
}

wire::Status status_of(const wire::Mad& mad) {
  const unsigned mask = wire::is_directed(mad) ? 0x7fff : 0xffff;
  return static_cast<wire::Status>(raw(mad.get(wire::mad::status)) & mask);
}

std::string describe_status(wire::MgmtClass kind, wire::Status status) {
  static const NameTable common{{0x01, "busy"},
                                {0x02, "redirect"},
                                {0x04, "class version not supported"},
                                {0x08, "method not supported"},
                                {0x0c, "method and attribute not supported"},
                                {0x1c, "invalid field"}};
  static const NameTable administration{
      {0x100, "no resources"},     {0x200, "request invalid"}, {0x300, "no records"},
      {0x400, "too many records"}, {0x500, "invalid GID"},     {0x600, "insufficient components"},
      {0x700, "request denied"}};
  const bool is_sa_code = kind == wire::MgmtClass::administration && raw(status) > UINT8_MAX;
  const NameTable& names = is_sa_code ? administration : common;
  const std::string number = fmt::format("{:#06x}", raw(status));
  return names.contains(raw(status)) ? fmt::format("{} ({})", number, names.at(raw(status)))
                                     : number;
}

std::string directed_path_of(const wire::Mad& smp) {
  std::string path = "0";
  const unsigned hops = std::min(smp.get(wire::smp::hop_count), wire::smp::max_hops);
  for (unsigned hop = 1; hop <= hops; ++hop) {
    path += fmt::format(",{}", raw(smp.get(wire::smp::initial_path[hop])));
  }
  return path;
}

LossDescription describe(fabric::Loss reason) {
  using enum fabric::Loss;
  switch (reason) {
    case unused_p_key_index: return {"unused-p-key-index", "its pkey_index names an unused entry"};
    case ethernet: return {"ethernet", "an Ethernet port reaches only itself"};
    case link_down: return {"link-down", "the link is down"};
    case port_not_active: return {"port-not-active", "the port is not active"};
    case sl_unmapped:
      return {"sl-unmapped", "its SL is mapped to VL15, or to a VL that is not operational"};
    case no_route: return {"no-route", "the switch has no forwarding entry for its LID"};
    case routed_back: return {"routed-back", "the forwarding entry leads back out of this port"};
    case forwarding_loop: return {"forwarding-loop", "the forwarding tables send it in a circle"};
    case multicast: return {"multicast", "no QP is in a multicast group"};
    case no_such_port:
      return {"no-such-port", "its directed route names a port that the switch lacks"};
    case not_a_switch:
      return {"not-a-switch", "its directed route goes on, but only a switch forwards"};
    case bad_hop_pointer:
      return {"bad-hop-pointer", "its hop pointer or hop count is out of range"};
    case fault: return {"fault", "an injected fault"};
    case wrong_lid: return {"wrong-lid", "the port does not have its destination LID"};
    case wrong_gid: return {"wrong-gid", "the port does not have its destination GID"};
    case wrong_qp: return {"wrong-qp", "QP0 talks only to QP0, and QP1 only to QP1"};
    case p_key: return {"p-key", "its P_Key does not match the port's table"};
    case q_key: return {"q-key", "its Q_Key is not that of QP1"};
    case m_key: return {"m-key", "its M_Key is not the port's"};
    case cc_key: return {"cc-key", "its CC_Key is not the port's"};
    case firmware_queue_full: return {"firmware-queue-full", "the firmware's queue is full"};
    case malformed: return {"malformed", "its base version or class is wrong for this QP"};
    case nobody_registered: return {"nobody-registered", "nobody is registered for it"};
    case no_request:
      return {"no-request", "no request waits for it: late, repeated, or asked with timeout 0"};
    case rmpp_invalid: return {"rmpp-invalid", "its RMPP header is invalid"};
    case rmpp_stray: return {"rmpp-stray", "it is a repeat, or fits no RMPP transfer's window"};
    case too_long: return {"too-long", "the packet is longer than the link's MTU"};
    case queue_full: return {"queue-full", "the program's receive queue is full"};
  }
  return {};
}

std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return text;
}

}  // namespace ibtwin::inspect
