#include "sim/manager/mad_service.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "sim/wire/rmpp.hpp"

namespace ibtwin::manager {

host::DevicePort whole_port(const fabric::Fabric& fabric, fabric::PortId port) {
  static const topology::Device whole;
  return {.device = &whole, .number = fabric[port].number, .id = port};
}

MadService::MadService(host::Kernel& kernel, fabric::PortId port, Handler handler)
    : handler_(std::move(handler)),
      timer_(kernel.fabric().clock(), [this] { drain(); }),
      file_(kernel, whole_port(kernel.fabric(), port), this) {
  std::ignore = file_.enable_pkey();
}

std::uint32_t MadService::listen(wire::MgmtClass kind, unsigned class_version,
                                 std::initializer_list<wire::Method> methods) {
  host::Registration wanted{.qp = wire::is_subnet_class(kind) ? QpNumber::smi : QpNumber::gsi,
                            .mgmt_class = kind,
                            .class_version = class_version,
                            .rmpp_version = wire::rmpp::is_used_by(kind) ? 1U : 0U,
                            .is_built_in = true};
  for (const wire::Method method : methods) wanted.methods.set(raw(method));
  std::uint32_t id = 0;
  if (const std::errc error = file_.add_agent(wanted, id); error != host::ok) {
    throw std::system_error(std::make_error_code(error), "the built-in manager cannot register");
  }
  return id;
}

void MadService::drain() {
  while (const host::Message* front = file_.front()) {
    const host::Message message = *front;
    file_.pop();
    if (message.header.status == 0 && !wire::is_response(message.mad)) handler_(message);
  }
}

void MadService::send(const host::Header& header, std::vector<std::uint8_t> bytes) {
  bytes.insert(bytes.begin(), sizeof header, 0);
  std::memcpy(bytes.data(), &header, sizeof header);
  // The write fails only for a response that nobody needs: a second one to a repeated request
  // while the first is still being sent, or one along an invalid directed route.
  std::ignore = file_.write(bytes);
}

}  // namespace ibtwin::manager
