// The man page and the completion for bash, made from the definitions of the command line.
#pragma once

#include <CLI/CLI.hpp>

namespace ibtwin::cli {

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

/// All that are defined, and not only those that were parsed.
std::vector<const CLI::App*> subcommands_of(const CLI::App& app);
/// Such as "ibtwin topo info".
std::string full_name(const CLI::App& app);
/// The long ones that help shows, with their dashes.
std::vector<std::string> option_names(const CLI::App& app);

}  // namespace ibtwin::cli
