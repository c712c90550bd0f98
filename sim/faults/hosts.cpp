// Faults that a host's programs meet in their system calls.
#include "sim/faults/active_faults.hpp"
#include "sim/host/sysfs/sysfs.hpp"
#include "sim/host/verbs/stack.hpp"
#include "sim/host/verbs/uverbs_file.hpp"

namespace ibtwin::faults {
namespace {

/// In the order of host::Call.
const Arguments::Choices calls{{"open", 0}, {"ioctl", 1}, {"read", 2}, {"write", 3}};

FailCall failure_of(const Arguments& arguments, const Names& names) {
  host::CallFaults::Fault rule{.host = names.host(arguments.text("host")),
                               .error = arguments.error_number("errno")};
  if (rule.error == ENODEV) throw Error("ENODEV means that the device is gone; use remove-adapter");
  if (arguments.has("count")) rule.remaining = arguments.integer("count", 1);
  return {.rule = rule};
}

Fault load_fail_call(const Arguments& arguments, const Names& names) {
  FailCall fault = failure_of(arguments, names);
  fault.rule.call = static_cast<host::Call>(arguments.choice("call", calls));
  return fault;
}

Fault load_fail_file(const Arguments& arguments, const Names& names) {
  FailCall fault = failure_of(arguments, names);
  fault.rule.call = host::Call::sysfs;
  fault.rule.file = arguments.text("file");
  return fault;
}

Fault load_fail_verb(const Arguments& arguments, const Names& names) {
  Arguments::Choices verbs;
  for (const std::string_view verb : host::verbs::verb_names())
    verbs.emplace_back(verb, verbs.size());
  FailCall fault = failure_of(arguments, names);
  fault.rule.call = host::Call::verb;
  fault.rule.file = verbs.at(arguments.choice("verb", verbs)).first;
  return fault;
}

Fault load_lower_limit(const Arguments& arguments, const Names& names) {
  const NodeId node = names.node(arguments.text("node"));
  if (names.fabric()[node].type != NodeType::adapter) arguments.refuse("node", "an adapter");
  Arguments::Choices limits;
  for (const auto& limit : host::verbs::limits) limits.emplace_back(limit.name, limits.size());
  const auto limit = static_cast<host::verbs::Limit>(arguments.choice("limit", limits));
  return LowerLimit{
      .adapter = node, .limit = limit, .value = arguments.integer("value", 0, info(limit).value)};
}

}  // namespace

Saved FailCall::save(const Names& names) const {
  Json arguments{{"host", names.id_of(rule.host)}, {"errno", rule.error}};
  const auto saved = [&](std::string_view command, const char* key, std::string_view value) {
    arguments[key] = value;
    if (rule.remaining != UINT64_MAX) arguments["count"] = rule.remaining;
    return Saved{command, arguments};
  };
  if (rule.call == host::Call::sysfs) return saved("fail-file", "file", rule.file);
  if (rule.call == host::Call::verb) return saved("fail-verb", "verb", rule.file);
  return saved("fail-call", "call", calls.at(raw(rule.call)).first);
}

void FailCall::apply(Context& context) {
  if (rule.call == host::Call::sysfs) {
    const host::Sysfs sysfs(context.kernel, rule.host);
    const std::string ending = sysfs.ending_of(rule.file);
    if (!sysfs.has_attribute_ending(ending)) {
      throw Error(
          "fail-file: file must be the end of a path in the host's sysfs, such as "
          "ports/1/counters/link_downed, not \"" +
          rule.file + '"');
    }
    rule.file = ending;
  }
  resume(context, {});
}

/// The file may be missing just now, if its adapter is off.
void FailCall::resume(Context& context, const Json& /*state*/) const {
  host::CallFaults::Fault resumed = rule;
  resumed.file = host::without_virtual_place(rule.file);
  context.kernel.call_faults().add(context.id, std::move(resumed));
}

void FailCall::undo(Context& context) const {
  context.kernel.call_faults().remove(rule.host, context.id);
}

void FailCall::suspend(Context& context, Json& /*state*/) {
  if (rule.remaining != UINT64_MAX)
    rule.remaining = *context.kernel.call_faults().remaining(rule.host, context.id);
}

Saved LowerLimit::save(const Names& names) const {
  return {"lower-limit",
          {{"node", names.id_of(adapter)}, {"limit", info(limit).name}, {"value", value}}};
}

void LowerLimit::apply(Context& context) const {
  context.kernel.verbs().lower_limit(context.id, adapter, limit, value);
}

void LowerLimit::undo(Context& context) { context.kernel.verbs().restore_limit(context.id); }

Kinds host_faults() {
  const Parameter host{"host", Use::required, "Its programs see the failure"};
  const Parameter error{"errno", Use::required, "A name such as EIO, or its number"};
  const Parameter count{"count", Use::option, "Stop after this many"};
  return {{"fail-call",
           "Make a call on /dev/infiniband fail",
           "fail-call host1 open EACCES --count 1",
           {host, {"call", Use::required, "open, ioctl, read or write"}, error, count},
           load_fail_call},
          {"fail-file",
           "Make reading a sysfs file fail",
           "fail-file host1 ports/1/lid EIO",
           {host, {"file", Use::required, "Its path, or the end of it"}, error, count},
           load_fail_file},
          {"fail-verb",
           "Make a function of libibverbs fail",
           "fail-verb host1 ibv_reg_mr ENOMEM",
           {host, {"verb", Use::required, "Such as ibv_reg_mr"}, error, count},
           load_fail_verb},
          {"lower-limit",
           "Let an adapter offer less to verbs programs",
           "lower-limit host1 max_qp 16",
           {{"node", Use::required, "An adapter, or a host for its first"},
            {"limit", Use::required, "Its name in ibv_devinfo -v, such as max_qp"},
            {"value", Use::required, "Objects that exist already stay"}},
           load_lower_limit}};
}

}  // namespace ibtwin::faults
