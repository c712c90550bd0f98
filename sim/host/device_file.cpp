#include "sim/host/device_file.hpp"

#include "sim/host/cm/cm_file.hpp"
#include "sim/host/mad/issm_file.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/host/netlink_file.hpp"
#include "sim/host/verbs/device_attributes.hpp"
#include "sim/host/verbs/uverbs_file.hpp"

namespace ibtwin::host {
namespace {

/// umadN and issmN belong to the host's Nth port.
std::optional<DevicePort> numbered_port(const Kernel& kernel, const OpenRequest& request) {
  const std::vector<DevicePort> ports = kernel.ports(request.host);
  if (request.index >= ports.size()) return std::nullopt;
  const DevicePort& port = ports[request.index];
  return is_present(kernel.fabric(), *port.device) ? std::optional(port) : std::nullopt;
}

Opened open_umad(Kernel& kernel, const OpenRequest& request) {
  const auto port = numbered_port(kernel, request);
  if (!port) return {.error = std::errc::no_such_file_or_directory};
  return {.file = std::make_unique<UmadFile>(kernel, *port, request.reader, request.opener)};
}

Opened open_issm(Kernel& kernel, const OpenRequest& request) {
  const auto port = numbered_port(kernel, request);
  if (!port || !port->has_issm()) return {.error = std::errc::no_such_file_or_directory};
  if (!IssmFile::is_free(kernel, *port))
    return {.error = std::errc::resource_unavailable_try_again};
  return {.file = std::make_unique<IssmFile>(kernel, *port)};
}

/// uverbsN belongs to the host's Nth device.
Opened open_uverbs(Kernel& kernel, const OpenRequest& request) {
  const auto& devices = kernel.hosts()[request.host].devices;
  if (request.index >= devices.size()) return {.error = std::errc::no_such_file_or_directory};
  const topology::Device& device = *std::next(devices.begin(), request.index);
  if (!verbs::has_verbs(kernel.fabric(), device) || !is_present(kernel.fabric(), device))
    return {.error = std::errc::no_such_file_or_directory};
  return {.file =
              std::make_unique<verbs::UverbsFile>(kernel, device, *request.client, request.opener)};
}

}  // namespace

Opened open_device_file(Kernel& kernel, const OpenRequest& request) {
  switch (request.kind) {
    case FileKind::umad: return open_umad(kernel, request);
    case FileKind::issm: return open_issm(kernel, request);
    case FileKind::uverbs: return open_uverbs(kernel, request);
    case FileKind::rdma_cm:
      return {.file = std::make_unique<cm::CmFile>(kernel, request.host, request.reader,
                                                   request.opener)};
    case FileKind::netlink:
      return {.file = std::make_unique<NetlinkFile>(kernel, request.host, request.reader)};
  }
  return {.error = std::errc::no_such_file_or_directory};
}

}  // namespace ibtwin::host
