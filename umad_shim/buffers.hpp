// Copying to and from a program's buffer. Linux answers a bad one with EFAULT, not with a signal.
#pragma once

#include <cstddef>

namespace shim {

// Both take from four bytes to a page, and give false for a bad buffer.
bool copy_from_user(void* to, const void* buffer, std::size_t size);
bool copy_to_user(void* buffer, const void* from, std::size_t size);

// Let valgrind check the buffer of a device's read or write, as it would that of the system call.
void announce_write(int fd, const void* buffer, std::size_t size);
void announce_read(int fd, void* buffer, std::size_t size);

/// AddressSanitizer checks a write's buffer after the call. By then another thread may have read
/// the response and freed the request, which the simulator's speed makes likely and hardware's does
/// not. So under that sanitizer a read returns only after the writes that are under way.
class WriteUnderWay {
 public:
  WriteUnderWay();
  WriteUnderWay(const WriteUnderWay&) = delete;
  WriteUnderWay& operator=(const WriteUnderWay&) = delete;
  ~WriteUnderWay();

  static void await_all();
};

/// Leaves the bytes as they are.
bool is_writable(void* buffer, std::size_t size);

/// Call it before that memory is unmapped or protected.
void note_memory_change(const void* start, std::size_t size);

}  // namespace shim
