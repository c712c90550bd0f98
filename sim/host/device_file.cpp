#include "sim/host/device_file.hpp"

#include "sim/host/mad/issm_file.hpp"
#include "sim/host/mad/umad_file.hpp"

namespace ibtwin::host {
namespace {

/// umadN and issmN belong to the host's Nth port.
std::optional<DevicePort> numbered_port(const Kernel& kernel, const OpenRequest& request) {
  const std::vector<DevicePort> ports = kernel.ports(request.host);
  if (request.index >= ports.size()) return std::nullopt;
  const DevicePort& port = ports[request.index];
  return kernel.fabric().faults().is_off(port.device->node) ? std::nullopt : std::optional(port);
}

Opened open_umad(Kernel& kernel, const OpenRequest& request) {
  const auto port = numbered_port(kernel, request);
  if (!port) return {.error = std::errc::no_such_file_or_directory};
  return {.file = std::make_unique<UmadFile>(kernel, *port, request.reader, request.opener)};
}

Opened open_issm(Kernel& kernel, const OpenRequest& request) {
  const auto port = numbered_port(kernel, request);
  if (!port) return {.error = std::errc::no_such_file_or_directory};
  if (!IssmFile::is_free(kernel, *port))
    return {.error = std::errc::resource_unavailable_try_again};
  return {.file = std::make_unique<IssmFile>(kernel, *port)};
}

}  // namespace

Opened open_device_file(Kernel& kernel, const OpenRequest& request) {
  switch (request.kind) {
    case FileKind::umad: return open_umad(kernel, request);
    case FileKind::issm: return open_issm(kernel, request);
  }
  return {.error = std::errc::no_such_file_or_directory};
}

}  // namespace ibtwin::host
