// Node name maps, on the fabric of tests/fixtures/lab.net.
#include "reader_checks.hpp"
#include "sim/topology/formats/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin::topology;
  return ibtwin::test::check_reader(data, size,
                                    [](const std::string& text, const ReadOptions& options) {
                                      Topology topology = ibtwin::test::lab_fabric();
                                      read_node_name_map(topology, {"input", text}, options);
                                      return topology;
                                    });
}
