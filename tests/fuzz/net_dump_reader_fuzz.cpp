// ibdiagnet's net_dump files.
#include "reader_checks.hpp"
#include "sim/topology/formats/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin::topology;
  return ibtwin::test::check_reader(data, size,
                                    [](const std::string& text, const ReadOptions& options) {
                                      return reader_named("net_dump").read(text, "input", options);
                                    });
}
