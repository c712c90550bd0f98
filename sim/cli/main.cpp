#include <csignal>
#include <cstdio>

#include "sim/cli/options.hpp"
#include "sim/os/descriptor.hpp"
#include "sim/os/heap.hpp"
#include "sim/os/input_file.hpp"
#include "sim/os/program.hpp"

int main(int count, char** words) {
  ibtwin::os::keep_freed_memory();
  // A write beyond `ulimit -f` then fails like any other. Unlike SIG_IGN, exec resets a handler.
  std::signal(SIGXFSZ, [](int) {});
  ibtwin::os::protect_inputs();
  try {
    const int status = ibtwin::cli::parse(count, words)();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      ibtwin::os::fail_with_errno("cannot write the output");
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("ibtwin: this needs more memory than the process may have\n", stderr);
    return ibtwin::cli::failure_status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ibtwin: %s\n", ibtwin::cut_short(error.what()).c_str());
    const auto* cannot_start = dynamic_cast<const ibtwin::os::CannotStart*>(&error);
    return cannot_start != nullptr ? cannot_start->status() : ibtwin::cli::failure_status;
  }
}
