#include "sim/os/input_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <filesystem>
#include <memory>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {

std::string read_whole_file(const std::string& name, std::size_t max_size) {
  const auto check_size = [&](std::size_t size, const char* verdict) {
    if (size <= max_size) return;
    throw Error(fmt::format("{}: {} than the limit of {} MiB", name, verdict, max_size >> 20U));
  };
  // zlib passes a file that is not packed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(name.c_str(), "rbe"), gzclose);
  if (!file) fail_with_errno(name);
  std::string bytes;
  std::error_code is_no_regular_file;
  if (const auto size = std::filesystem::file_size(name, is_no_regular_file); !is_no_regular_file) {
    check_size(size, "larger");
    bytes.reserve(size);
  }
  std::array<char, 65536> block;
  for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    check_size(bytes.size() + size, gzdirect(file.get()) != 0 ? "larger" : "unpacks to more");
    bytes.append(block.data(), size);
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) fail_with_errno(name);
  if (status == Z_OK) return bytes;
  throw Error(name + ": the gzip data is " + (status == Z_BUF_ERROR ? "cut short" : "damaged"));
}

}  // namespace ibtwin::os
