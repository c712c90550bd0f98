// The named arguments of a command or a fault, checked against its parameters.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>

#include "sim/error.hpp"
#include "sim/wire/ids.hpp"

namespace ibtwin {

using Json = nlohmann::ordered_json;

struct Parameter {
  /// On a command line, the first two go by position and the others as --name.
  enum class Use : std::uint8_t { required, optional, option, flag, rest };

  std::string_view name;
  Use use = Use::option;
  std::string_view help;
  /// As a user would type it.
  std::string_view fallback;
};

using Use = Parameter::Use;

/// It refers to the table that defines the command.
struct Signature {
  std::string_view name;
  std::span<const Parameter> parameters;
};

/// Values may come as JSON's own types or as typed text. The accessors throw Error.
class Arguments {
 public:
  /// Throws Error for one that is missing or unknown. Null counts as absent.
  Arguments(const Signature& command, const Json& given, std::filesystem::path directory = {});

  [[nodiscard]] std::string_view command() const { return command_.name; }
  [[nodiscard]] bool takes(std::string_view name) const;
  /// Without the fallbacks.
  [[nodiscard]] const Json& given() const { return given_; }
  [[nodiscard]] bool has(std::string_view name) const { return given_.contains(name); }

  /// Where relative paths start. Empty for the working directory.
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::filesystem::path path(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  /// These four take the units of units.hpp.
  [[nodiscard]] std::uint64_t integer(std::string_view name, std::uint64_t min = 0,
                                      std::uint64_t max = UINT64_MAX) const;
  [[nodiscard]] double real(std::string_view name, double min, double max) const;
  [[nodiscard]] double seconds(std::string_view name, double min, double max) const;
  [[nodiscard]] std::chrono::nanoseconds duration(std::string_view name, double min = 0) const;
  /// An errno by its name or its number.
  [[nodiscard]] int error_number(std::string_view name) const;

  using Choices = std::vector<std::pair<std::string_view, std::uint64_t>>;
  /// One of the names, in any letter case and with or without _ and -; or a number up to `max`.
  [[nodiscard]] std::uint64_t choice(std::string_view name, const Choices& choices,
                                     std::uint64_t max = 0) const;

  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

 private:
  [[nodiscard]] Json value(std::string_view name) const;

  Signature command_;
  Json given_ = Json::object();
  std::filesystem::path directory_;
};

/// Text that is no UTF-8 gets replacement characters.
std::string to_text(const Json& json);
/// A path is bytes, and JSON holds only text. So the bytes from 0x80 up of a word that is no UTF-8
/// travel as the private code points from U+10FE80 up, which Arguments::path turns back.
std::string escape_bytes(std::string_view word);
inline std::string guid_text(Guid guid) { return fmt::format("{:#018x}", raw(guid)); }
inline double seconds_of(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace ibtwin
