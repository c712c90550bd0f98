// Dumps and net files. What follows a line "%%" is the file that every `include` gives.
#include "reader_checks.hpp"
#include "sim/topology/formats/net/net_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin::topology;
  return ibtwin::test::check_reader(
      data, size, [](const std::string& text, const ReadOptions& options) {
        const std::size_t mark = std::min(text.find("\n%%\n"), text.size());
        ReadOptions including = options;
        int includes = 0;
        including.include = [&](const std::string& name, std::string_view) {
          // The reader's own limits allow more work than a fuzzer has patience for.
          if (name == "absent" || ++includes > 40) throw ibtwin::Error("no such file");
          return File{"input", text.substr(mark)};
        };
        return read_net_file(std::string_view(text).substr(0, mark), "input", including);
      });
}
