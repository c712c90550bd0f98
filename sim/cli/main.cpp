#include <cstdio>

#include "ibtwin/cli/options.hpp"
#include "ibtwin/server/command.hpp"

int main(int count, char** words) {
  try {
    return ibtwin::cli::parse(count, words)();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ibtwin: %s\n", error.what());
    const auto* cannot_start = dynamic_cast<const ibtwin::server::CannotStart*>(&error);
    return cannot_start != nullptr ? cannot_start->status() : ibtwin::cli::failure_status;
  }
}
