// A file that records are added to while others read it.
#pragma once

#include <filesystem>
#include <string>

#include "sim/os/output_file.hpp"

namespace ibtwin::os {

/// A failed write ends the file after its last whole record, with a message on standard error.
class GrowingFile {
 public:
  /// See check_output.
  static void check(const std::filesystem::path& path, const std::string& what);

  /// See open_output. `what` names its contents in messages.
  GrowingFile(std::filesystem::path path, std::string what);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile() { flush(); }

  void add(const std::string& record);
  void flush();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// By the name that it was given, or by any other.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;
  /// How many have been written.
  [[nodiscard]] std::uint64_t records() const { return records_; }
  /// Empty while all is well.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  void give_up(int error);

  std::filesystem::path path_;
  std::string what_;
  OpenOutput output_;
  std::string waiting_;
  std::uint64_t waiting_records_ = 0;
  std::uint64_t records_ = 0;
  off_t size_ = 0;
  std::string error_;
};

}  // namespace ibtwin::os
