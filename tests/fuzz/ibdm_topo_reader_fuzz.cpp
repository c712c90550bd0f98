// ibdm's designs. The input is the .topo file, and after each form feed an .ibnl file.
#include "reader_checks.hpp"
#include "sim/topology/formats/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin::topology;
  return ibtwin::test::check_reader(data, size, [](const std::string& text, ReadOptions options) {
    options.system_definitions = [&](std::string_view) {
      std::vector<File> files;
      for (std::size_t at = 0; (at = text.find('\f', at)) != std::string::npos; ++at)
        files.push_back({"input", text.substr(at + 1, text.find('\f', at + 1) - at - 1)});
      return files;
    };
    return reader_named("ibdm_topo").read(text.substr(0, text.find('\f')), "input", options);
  });
}
