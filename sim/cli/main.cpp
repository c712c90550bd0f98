#include <malloc.h>

#include <cstdio>

#include "sim/cli/options.hpp"
#include "sim/os/program.hpp"

int main(int count, char** words) {
  // Fresh pages cost a third of a large fabric's loading, so freed ones are kept for reuse. The
  // server gives them back when clients leave, which works in full only in the first arena.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);
  try {
    return ibtwin::cli::parse(count, words)();
  } catch (const std::bad_alloc&) {
    std::fputs("ibtwin: this needs more memory than the process may have\n", stderr);
    return ibtwin::cli::failure_status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ibtwin: %s\n", error.what());
    const auto* cannot_start = dynamic_cast<const ibtwin::os::CannotStart*>(&error);
    return cannot_start != nullptr ? cannot_start->status() : ibtwin::cli::failure_status;
  }
}
