// What a command is made of. Each file beside this one adds a group of them.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "sim/control/control.hpp"

namespace ibtwin::control {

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

class Arguments;

/// A command checks all that it is given before it changes anything.
struct Command {
  enum class Effect : std::uint8_t { query, change };

  std::string_view name;
  Effect effect = Effect::query;
  std::string_view help;
  std::vector<Parameter> parameters;
  std::function<Json(Control&, const Arguments&)> run;
  /// How `ctl` prints the result, where the plain way will not do.
  std::function<std::string(const Json&)> show;
  /// Decides `ctl`'s exit status. With a "timeout" parameter, `ctl` asks again until it holds.
  std::function<bool(const Json&)> is_success;

  [[nodiscard]] bool takes(std::string_view parameter) const;
};

using Commands = std::vector<Command>;
using Use = Parameter::Use;
using Effect = Command::Effect;

/// Values may come as JSON's own types or as typed text. The accessors throw Error.
class Arguments {
 public:
  /// Throws Error for one that is missing or unknown. Null counts as absent.
  Arguments(const Command& command, const Json& given, std::filesystem::path directory = {});

  [[nodiscard]] const Command& command() const { return command_; }
  /// Without the fallbacks.
  [[nodiscard]] const Json& given() const { return given_; }
  [[nodiscard]] bool has(std::string_view name) const { return given_.contains(name); }

  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::filesystem::path path(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  /// Decimal, or hexadecimal after 0x.
  [[nodiscard]] std::uint64_t integer(std::string_view name, std::uint64_t min = 0,
                                      std::uint64_t max = UINT64_MAX) const;
  [[nodiscard]] double real(std::string_view name, double min, double max) const;
  /// In seconds.
  [[nodiscard]] fabric::Time duration(std::string_view name, double min = 0) const;

  using Choices = std::vector<std::pair<std::string_view, std::uint64_t>>;
  /// One of the names, in any letter case and with or without _ and -; or a number up to `max`.
  [[nodiscard]] std::uint64_t choice(std::string_view name, const Choices& choices,
                                     std::uint64_t max = 0) const;

  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

 private:
  [[nodiscard]] Json value(std::string_view name) const;

  const Command& command_;
  Json given_ = Json::object();
  std::filesystem::path directory_;
};

const Commands& all_commands();
/// Throws Error with the nearest names. - and _ are alike.
const Command& find_command(std::string name);
/// Notes a change among the events, and lets the fabric react to it.
Json run_command(Control& control, const Arguments& arguments);
Json run_command(Control& control, const std::string& name, const Json& arguments);

/// Text that is no UTF-8 gets replacement characters.
std::string to_text(const Json& json);
inline std::string guid_text(Guid guid) { return fmt::format("{:#018x}", raw(guid)); }
inline double seconds_of(fabric::Time time) { return std::chrono::duration<double>(time).count(); }

}  // namespace ibtwin::control
