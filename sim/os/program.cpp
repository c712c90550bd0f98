#include "sim/os/program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

namespace ibtwin::os {
namespace {

std::string explain(const std::string& program, int error) {
  if (error != ENOENT)
    return fmt::format("cannot start {}: {}", program, std::generic_category().message(error));
  const auto starts = [&](const char* prefix) { return program.starts_with(prefix); };
  std::string_view hint;
  if (starts("opensm") || starts("osmtest")) {
    hint = "; install OpenSM (on Debian: apt install opensm, then systemctl disable --now opensm)";
  } else if (starts("ib") || program.ends_with("query") || starts("sminfo")) {
    hint = "; Debian has the diagnostics in the package infiniband-diags";
  }
  return fmt::format("{}: command not found{}", program, hint);
}

}  // namespace

CannotStart::CannotStart(const std::string& program, int error)
    : Error(explain(program, error)), status_(error == ENOENT ? 127 : 126) {}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string Program::find_program() {
  if (name().find('/') != std::string::npos) return name();
  std::istringstream folders(environment_["PATH"]);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (folder.empty() ? "." : folder) + "/" + name();
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  throw CannotStart(name(), ENOENT);
}

Program::Prepared::Prepared(const Program& command) : program_(command.program_) {
  for (const auto& [name, value] : command.environment_)
    variables_.push_back(fmt::format("{}={}", name, value));
  for (std::string& variable : variables_) environment_.push_back(variable.data());
  for (const std::string& word : command.arguments_)
    arguments_.push_back(const_cast<char*>(word.c_str()));
  arguments_.push_back(nullptr);
  environment_.push_back(nullptr);
}

int Program::Prepared::execute() const {
  // Unlike execve, this gives a script without #! to the shell.
  execvpe(program_.c_str(), arguments_.data(), environment_.data());
  return errno;
}

}  // namespace ibtwin::os
