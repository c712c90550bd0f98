#include <cstring>

#include "sim/control/fault_list.hpp"
#include "sim/transport/session.hpp"

namespace ibtwin::control {
namespace {

int named_errno(const Arguments& arguments) {
  constexpr int highest = EHWPOISON;
  const Json& value = arguments.given()["errno"];
  const std::string given = value.is_string() ? value.get<std::string>() : to_text(value);
  for (int error = 1; error <= highest; ++error) {
    const char* name = strerrorname_np(error);
    if ((name != nullptr && given == name) || given == std::to_string(error)) return error;
  }
  arguments.refuse("errno", "a name such as EIO, or its number");
}

Json add_call_fault(Control& control, const Arguments& arguments, host::CallFaults::Fault fault) {
  fault.error = named_errno(arguments);
  if (fault.error == ENODEV)
    throw Error("ENODEV means that the device is gone; use remove-adapter");
  if (arguments.has("count")) fault.remaining = arguments.integer("count", 1);
  FaultList& faults = control.part<FaultList>();
  host::CallFaults& table = control.simulation.kernel.call_faults();
  const unsigned id = faults.next_id();
  table.add(id, fault);
  return faults.add(arguments, [&table, id, host = fault.host] { table.remove(host, id); });
}

Json fail_call(Control& control, const Arguments& arguments) {
  const auto call = static_cast<host::Call>(
      arguments.choice("call", {{"open", 0}, {"ioctl", 1}, {"read", 2}, {"write", 3}}));
  return add_call_fault(
      control, arguments,
      {.host = control.simulation.hosts.find(arguments.text("host")), .call = call});
}

Json fail_file(Control& control, const Arguments& arguments) {
  const HostId host = control.simulation.hosts.find(arguments.text("host"));
  std::string file = arguments.text("file");
  if (file.starts_with("/sys/class/")) file.erase(0, std::strlen("/sys/class/"));
  if (!file.starts_with('/')) file.insert(0, "/");
  const host::Sysfs& sysfs = control.sessions.trees().sysfs(host);
  if (std::ranges::none_of(sysfs.entries(), [&](const auto& entry) {
        return entry.first.ends_with(file) && sysfs.attribute(entry.first);
      })) {
    arguments.refuse("file",
                     "the end of a path in the host's sysfs, such as ports/1/counters/link_downed");
  }
  return add_call_fault(control, arguments,
                        {.host = host, .call = host::Call::sysfs, .file = file});
}

}  // namespace

void add_host_commands(Commands& commands) {
  const Parameter host{"host", Use::required, "Its programs see the failure"};
  const Parameter error{"errno", Use::required, "A name such as EIO, or its number"};
  const Parameter count{"count", Use::option, "Stop after this many"};
  commands.push_back({"fail-call",
                      Effect::change,
                      "Make a call on /dev/infiniband fail",
                      {host, {"call", Use::required, "open, ioctl, read or write"}, error, count},
                      fail_call});
  commands.push_back({"fail-file",
                      Effect::change,
                      "Make reading a sysfs file fail",
                      {host, {"file", Use::required, "Its path, or the end of it"}, error, count},
                      fail_file});
}

}  // namespace ibtwin::control
