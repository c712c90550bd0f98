#include "sim/os/input_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {
namespace {

struct Inputs {
  std::mutex mutex;
  bool are_protected = false;
  std::set<std::filesystem::path> names;
};

Inputs& inputs() {
  static Inputs all;
  return all;
}

auto is_same_as(const std::filesystem::path& name) {
  return [&name](const std::filesystem::path& input) {
    std::error_code ignored;
    return equivalent(input, name, ignored);
  };
}

void note_input(const std::filesystem::path& name) {
  const std::scoped_lock lock(inputs().mutex);
  std::error_code ignored;
  if (inputs().are_protected && is_regular_file(name, ignored))
    inputs().names.insert(canonical(name, ignored));
}

}  // namespace

void protect_inputs() {
  const std::scoped_lock lock(inputs().mutex);
  inputs().are_protected = true;
}

bool is_protected_input(const std::filesystem::path& name) {
  const std::scoped_lock lock(inputs().mutex);
  return std::ranges::any_of(inputs().names, is_same_as(name));
}

void unprotect_input(const std::filesystem::path& name) {
  const std::scoped_lock lock(inputs().mutex);
  std::erase_if(inputs().names, is_same_as(name));
}

std::string read_whole_file(const std::string& name, std::size_t max_size) {
  const auto check_size = [&](std::size_t size, const char* verdict) {
    if (size <= max_size) return;
    throw Error(fmt::format("{}: {} than the limit of {} MiB", name, verdict, max_size >> 20U));
  };
  // zlib passes a file that is not packed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(name.c_str(), "rbe"), gzclose);
  if (!file) fail_with_errno(name);
  note_input(name);
  std::string bytes;
  std::error_code is_no_regular_file;
  if (const auto size = std::filesystem::file_size(name, is_no_regular_file); !is_no_regular_file) {
    check_size(size, "larger");
    bytes.reserve(size);
  }
  std::array<char, 65536> block;
  int status = Z_OK;
  for (int size = 1; size > 0 && status == Z_OK;) {
    size = std::max(gzread(file.get(), block.data(), block.size()), 0);
    // From version 1.3.2, zlib forgets at the next read that the data was cut short.
    gzerror(file.get(), &status);
    check_size(bytes.size() + size, gzdirect(file.get()) != 0 ? "larger" : "unpacks to more");
    bytes.append(block.data(), size);
  }
  if (status == Z_ERRNO) fail_with_errno(name);
  if (status == Z_OK) return bytes;
  throw Error(name + ": the gzip data is " + (status == Z_BUF_ERROR ? "cut short" : "damaged"));
}

}  // namespace ibtwin::os
