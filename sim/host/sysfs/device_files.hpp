// The directories that Linux's drivers make for a device. `parent` is that of its PCI function.
#pragma once

#include "sim/host/addresses.hpp"
#include "sim/host/sysfs/directory.hpp"

namespace ibtwin::host {

/// In /sys/class/infiniband, with the files of its device.
void add_rdma_port(const Directory& parent, Kernel& kernel, const DevicePort& place);

/// umadN and issmN.
void add_mad_files(const Directory& parent, const DevicePort& port, unsigned index);
void add_uverbs_file(const Directory& parent, const topology::Device& device, unsigned index);
void add_rdma_cm_file(const Directory& parent);

/// What IPoIB, or the Ethernet driver, shows in /sys/class/net.
void add_interface(const Directory& parent, const fabric::Fabric& fabric,
                   const Interface& interface);

}  // namespace ibtwin::host
