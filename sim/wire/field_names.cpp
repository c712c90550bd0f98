#include "sim/wire/field_names.hpp"

#include <algorithm>
#include <array>

#include "sim/wire/congestion.hpp"
#include "sim/wire/performance.hpp"
#include "sim/wire/port_info.hpp"
#include "sim/wire/rmpp.hpp"
#include "sim/wire/sm_info.hpp"
#include "sim/wire/vendor.hpp"

namespace ibtwin::wire {
namespace {

// A field that is given by its numbers here is one that no agent reads or writes.

constexpr auto class_port_info_fields = std::to_array<NamedField>({
    {"BaseVersion", class_port_info::base_version},
    {"ClassVersion", class_port_info::class_version},
    {"CapMask", class_port_info::capability_mask},
    {"CapMask2", class_port_info::capability_mask2},
    {"RespTimeVal", class_port_info::response_time},
});

constexpr auto node_description_fields =
    std::to_array<NamedField>({{"NodeDescription", {.bit = 0, .width = SmpData::size * 8}}});

constexpr auto node_info_fields = std::to_array<NamedField>({
    {"BaseVers", node_info::base_version},
    {"ClassVers", node_info::class_version},
    {"NodeType", node_info::type},
    {"NumPorts", node_info::port_count},
    {"SystemGuid", node_info::system_image_guid},
    {"Guid", node_info::node_guid},
    {"PortGuid", node_info::port_guid},
    {"PartCap", node_info::partition_cap},
    {"DevId", node_info::device_id},
    {"Revision", node_info::revision},
    {"LocalPort", node_info::local_port},
    {"VendorId", node_info::vendor_id},
});

constexpr auto switch_info_fields = std::to_array<NamedField>({
    {"LinearFdbCap", switch_info::linear_cap},
    {"RandomFdbCap", {.bit = 16, .width = 16}},
    {"McastFdbCap", switch_info::multicast_cap},
    {"LinearFdbTop", switch_info::linear_top},
    {"DefPort", switch_info::default_port},
    {"DefMcastPrimPort", switch_info::default_multicast_primary},
    {"DefMcastNotPrimPort", switch_info::default_multicast_not_primary},
    {"LifeTime", switch_info::life_time},
    {"StateChange", switch_info::port_state_change},
    {"OptSLtoVLMapping", switch_info::optimized_sl_to_vl},
    {"LidsPerPort", {.bit = 96, .width = 16}},
    {"PartEnforceCap", switch_info::partition_enforcement_cap},
    {"InboundPartEnf", switch_info::inbound_enforcement_cap},
    {"OutboundPartEnf", switch_info::outbound_enforcement_cap},
    {"FilterRawInbound", switch_info::filter_raw_inbound_cap},
    {"FilterRawOutbound", switch_info::filter_raw_outbound_cap},
    {"EnhancedPort0", switch_info::enhanced_port0},
    {"MulticastFDBTop", switch_info::multicast_top},
});

constexpr auto port_info_fields = std::to_array<NamedField>({
    {"Mkey", port_info::m_key},
    {"GidPrefix", port_info::gid_prefix},
    {"Lid", port_info::lid},
    {"SMLid", port_info::sm_lid},
    {"CapMask", port_info::capability_mask},
    {"DiagCode", {.bit = 192, .width = 16}},
    {"MkeyLeasePeriod", port_info::m_key_lease},
    {"LocalPort", port_info::local_port},
    {"LinkWidthEnabled", port_info::width_enabled},
    {"LinkWidthSupported", port_info::width_supported},
    {"LinkWidthActive", port_info::width_active},
    {"LinkSpeedSupported", port_info::speed_supported},
    {"LinkState", port_info::state},
    {"PhysLinkState", port_info::physical_state},
    {"LinkDownDefState", port_info::link_down_default},
    {"ProtectBits", port_info::m_key_protection},
    {"LMC", port_info::lmc},
    {"LinkSpeedActive", port_info::speed_active},
    {"LinkSpeedEnabled", port_info::speed_enabled},
    {"NeighborMTU", port_info::neighbor_mtu},
    {"SMSL", port_info::sm_sl},
    {"VLCap", port_info::vl_cap},
    {"InitType", {.bit = 300, .width = 4}},
    {"VLHighLimit", port_info::vl_high_limit},
    {"VLArbHighCap", port_info::vl_arbitration_high_cap},
    {"VLArbLowCap", port_info::vl_arbitration_low_cap},
    {"InitReply", port_info::init_type_reply},
    {"MtuCap", port_info::mtu_cap},
    {"VLStallCount", port_info::vl_stall_count},
    {"HoqLife", port_info::hoq_life},
    {"OperVLs", port_info::operational_vls},
    {"PartEnforceInb", port_info::enforce_inbound},
    {"PartEnforceOutb", port_info::enforce_outbound},
    {"FilterRawInb", port_info::filter_raw_inbound},
    {"FilterRawOutb", port_info::filter_raw_outbound},
    {"MkeyViolations", port_info::m_key_violations},
    {"PkeyViolations", port_info::p_key_violations},
    {"QkeyViolations", port_info::q_key_violations},
    {"GuidCap", port_info::guid_cap},
    {"ClientReregister", port_info::client_reregister},
    {"McastPkeyTrapSuppressionEnabled", {.bit = 409, .width = 2}},
    {"SubnetTimeout", port_info::subnet_timeout},
    {"RespTimeVal", port_info::response_time},
    {"LocalPhysErr", port_info::local_phy_errors},
    {"OverrunErr", port_info::overrun_errors},
    {"MaxCreditHint", {.bit = 432, .width = 16}},
    {"LinkSpeedExtActive2", port_info::speed_ext2_active},
    {"LinkSpeedExtSupported2", port_info::speed_ext2_supported},
    {"LinkSpeedExtEnabled2", port_info::speed_ext2_enabled},
    {"RoundTrip", {.bit = 456, .width = 24}},
    {"CapabilityMask2", port_info::capability_mask2},
    {"LinkSpeedExtActive", port_info::speed_ext_active},
    {"LinkSpeedExtSupported", port_info::speed_ext_supported},
    {"LinkSpeedExtEnabled", port_info::speed_ext_enabled},
});

// smpquery prints the masks of HDR and NDR from the wrong places, so their names would mislead.
constexpr auto port_info_extended_fields = std::to_array<NamedField>({
    {"CapMask", port_info_extended::capability_mask},
    {"FECModeActive", port_info_extended::fec_active},
    {"FDRFECModeSupported", port_info_extended::fec_supported(0)},
    {"FDRFECModeEnabled", port_info_extended::fec_enabled(0)},
    {"EDRFECModeSupported", port_info_extended::fec_supported(1)},
    {"EDRFECModeEnabled", port_info_extended::fec_enabled(1)},
});

constexpr auto mellanox_port_info_fields = std::to_array<NamedField>({
    {"StateChangeEnable", mellanox_port_info::state_change_enable},
    {"LinkSpeedSupported", mellanox_port_info::speed_supported},
    {"LinkSpeedEnabled", mellanox_port_info::speed_enabled},
    {"LinkSpeedActive", mellanox_port_info::speed_active},
});

constexpr auto sm_info_fields = std::to_array<NamedField>({
    {"Guid", sm_info::guid},
    {"SMKey", sm_info::sm_key},
    {"ActCount", sm_info::activity},
    {"Priority", sm_info::priority},
    {"SMState", sm_info::state},
});

std::size_t data_offset_of(const Mad& one) {
  switch (const MgmtClass kind = one.get(mad::mgmt_class)) {
    case MgmtClass::subnet:
    case MgmtClass::directed: return smp::data_offset;
    case MgmtClass::performance:
    case MgmtClass::baseboard: return pma::data_offset;
    case MgmtClass::vendor_0a: return vendor::data_offset;
    case MgmtClass::congestion:
      return one.get(mad::attribute) == congestion::log ? congestion::log_offset
                                                        : congestion::data_offset;
    default: return rmpp::class_header_size(kind);
  }
}

}  // namespace

std::span<const std::uint8_t> attribute_data(const Mad& one) {
  const auto rest = std::span(one.bytes).subspan(data_offset_of(one));
  return is_subnet_class(one.get(mad::mgmt_class)) ? rest.first(SmpData::size) : rest;
}

std::span<std::uint8_t> attribute_data(Mad& one) {
  const Mad& unchanged = one;
  return std::span(one.bytes).subspan(data_offset_of(one), attribute_data(unchanged).size());
}

// These go bit by bit, since a user's field may lie across nine bytes.

std::uint64_t DataField::number_in(std::span<const std::uint8_t> data) const {
  std::uint64_t number = 0;
  for (unsigned at = bit; at < bit + width; ++at)
    number = number << 1U | ((data[at / 8] >> (7 - at % 8)) & 1U);
  return number;
}

void DataField::write(std::span<std::uint8_t> data, std::uint64_t number) const {
  for (unsigned at = bit + width; at-- > bit; number >>= 1U) {
    const unsigned mask = 0x80U >> (at % 8);
    const unsigned others = data[at / 8] & ~mask;
    data[at / 8] = static_cast<std::uint8_t>((number & 1U) != 0 ? others | mask : others);
  }
}

std::string_view DataField::text_in(std::span<const std::uint8_t> data) const {
  const std::string_view padded(reinterpret_cast<const char*>(&data[bit / 8]), width / 8);
  return padded.substr(0, padded.find('\0'));
}

void DataField::write(std::span<std::uint8_t> data, std::string_view text) const {
  const auto place = data.subspan(bit / 8, width / 8);
  std::ranges::fill(place, 0);
  std::ranges::copy(text.substr(0, place.size()), place.begin());
}

std::span<const NamedField> field_names(MgmtClass kind, Attribute attribute) {
  if (attribute == Attribute::class_port_info) return class_port_info_fields;
  if (!is_subnet_class(kind)) return {};
  switch (raw(attribute)) {
    case raw(smp::node_description): return node_description_fields;
    case raw(smp::node_info): return node_info_fields;
    case raw(smp::switch_info): return switch_info_fields;
    case raw(smp::port_info): return port_info_fields;
    case raw(smp::port_info_extended): return port_info_extended_fields;
    case raw(smp::mellanox_port_info): return mellanox_port_info_fields;
    case raw(smp::sm_info): return sm_info_fields;
    default: return {};
  }
}

}  // namespace ibtwin::wire
