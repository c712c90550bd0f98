#include "sim/topology/formats/port_labels.hpp"

#include <charconv>
#include <vector>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

/// Empty unless the whole text is numbers from 1 to 254 with the separator between them.
std::vector<unsigned> label_parts(std::string_view text, char separator) {
  std::vector<unsigned> parts;
  while (true) {
    unsigned part = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), part).ptr;
    if (part == 0 || part > max_ports) return {};
    parts.push_back(part);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (text.empty()) return parts;
    if (text[0] != separator) return {};
    text.remove_prefix(1);
  }
}

}  // namespace

std::optional<PortNumber> port_of_label(std::string_view label) {
  const std::string text = lower_case(trim(label));
  std::vector<unsigned> parts;
  if (text.starts_with("sw")) {
    parts = label_parts(text.substr(2), 'p');
  } else if (text.starts_with('b') && text.find('/') != std::string::npos) {
    parts = label_parts(text.substr(text.rfind('/') + 1), '/');
  } else {
    parts = label_parts(text, '/');
    if (parts.size() > 2) {
      if (parts[0] != 1) return std::nullopt;
      parts.erase(parts.begin());
    }
  }
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  // Each further part halves what the one before it names.
  unsigned number = parts[0];
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (parts[index] > 2) return std::nullopt;
    number = 2 * (number - 1) + parts[index];
  }
  return number <= max_ports ? std::optional(port_number(number)) : std::nullopt;
}

}  // namespace ibtwin::topology
