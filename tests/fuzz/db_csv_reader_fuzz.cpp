// ibdiagnet's db_csv.
#include "reader_checks.hpp"
#include "sim/topology/formats/db_csv_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin::topology;
  return ibtwin::test::check_reader(data, size,
                                    [](const std::string& text, const ReadOptions& options) {
                                      return read_db_csv(text, "input", options);
                                    });
}
