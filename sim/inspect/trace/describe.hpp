// Describes a MAD's header, and the reason why one was lost, for traces and findings.
#pragma once

#include <string>
#include <string_view>

#include "sim/fabric/observer.hpp"

namespace ibtwin::inspect {

/// What has no name is given as a hexadecimal number.
std::string class_name(const wire::Mad& mad);
std::string method_name(const wire::Mad& mad);
std::string attribute_name(const wire::Mad& mad);
/// Such as "sa GetTable(NodeRecord)".
std::string title_of(const wire::Mad& mad);

/// Without a directed SMP's direction bit.
wire::Status status_of(const wire::Mad& mad);
/// Such as "0x0200 (request invalid)".
std::string describe_status(wire::MgmtClass kind, wire::Status status);
/// A directed SMP's outward route as the diagnostics write it, such as "0,1,7".
std::string directed_path_of(const wire::Mad& smp);

struct LossDescription {
  std::string_view name;
  std::string_view explanation;
};
LossDescription describe(fabric::Loss reason);

/// Names of nodes and processes are users' text, and must not steer a terminal or break a line.
std::string without_controls(std::string text);

}  // namespace ibtwin::inspect
