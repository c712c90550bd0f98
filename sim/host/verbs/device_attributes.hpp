// What a device and its ports say about themselves, through uverbs and through netlink.
#pragma once

#include "sim/host/devices.hpp"
#include "sim/host/verbs/abi.hpp"

namespace ibtwin::host::verbs {

inline constexpr std::uint32_t device_capabilities =
    IB_UVERBS_DEVICE_BAD_PKEY_CNTR | IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
    IB_UVERBS_DEVICE_UD_AV_PORT_ENFORCE | IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT |
    IB_UVERBS_DEVICE_SYS_IMAGE_GUID | IB_UVERBS_DEVICE_RC_RNR_NAK_GEN |
    IB_UVERBS_DEVICE_SRQ_RESIZE | IB_UVERBS_DEVICE_MEM_WINDOW | IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B;

/// They are all alike, but programs that give each thread its own expect several.
inline constexpr std::uint32_t completion_vectors = 16;

/// Whether Linux would make a uverbs file for it.
bool has_verbs(const fabric::Fabric& fabric, const topology::Device& device);

struct DeviceNumber {
  unsigned major = 0;
  unsigned minor = 0;
};

/// The N of uverbsN is the device's place among those of its host.
DeviceNumber uverbs_number(unsigned index);

/// All but max_msg_sz.
ib_uverbs_query_port_resp port_attributes(const fabric::Fabric& fabric, const DevicePort& place);

}  // namespace ibtwin::host::verbs
