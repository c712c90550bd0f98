// The resolver. A simulated host's name stands for its address, and all other names are libc's.
// In a job, the host's name is also the machine's.
#include <arpa/inet.h>
#include <netdb.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <cstring>

#include "simulator.hpp"

// libc's fortified names.
extern "C" [[noreturn]] void __chk_fail();

namespace shim {
namespace {

class Name {
 public:
  explicit Name(const char* given) : text_(given) {
    const KeptErrno kept;
    if (is_null(given) || std::strcmp(given, "localhost") == 0 ||
        find_home(Quiet::yes) == nullptr || has_server_ended()) {
      return;
    }
    const Owned socket = start(protocol::Opcode::resolve, given, strnlen(given, NI_MAXHOST));
    if (socket && receive_reply(*socket, std::span(address_).first(address_.size() - 1)) > 0) {
      text_ = address_.data();
    }
  }

  [[nodiscard]] const char* text() const { return text_; }

 private:
  const char* text_;
  std::array<char, INET_ADDRSTRLEN> address_{};
};

}  // namespace
}  // namespace shim

using shim::Name;

IBTWIN_EXPORT int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                              addrinfo** results) {
  const bool is_numeric = hints != nullptr && (hints->ai_flags & AI_NUMERICHOST) != 0;
  return IBTWIN_NEXT(getaddrinfo)(is_numeric ? name : Name(name).text(), service, hints, results);
}

IBTWIN_EXPORT hostent* gethostbyname(const char* name) {
  return IBTWIN_NEXT(gethostbyname)(Name(name).text());
}

IBTWIN_EXPORT hostent* gethostbyname2(const char* name, int family) {
  return IBTWIN_NEXT(gethostbyname2)(Name(name).text(), family);
}

IBTWIN_EXPORT int gethostbyname_r(const char* name, hostent* entry, char* buffer, size_t size,
                                  hostent** result, int* error) {
  return IBTWIN_NEXT(gethostbyname_r)(Name(name).text(), entry, buffer, size, result, error);
}

IBTWIN_EXPORT int gethostbyname2_r(const char* name, int family, hostent* entry, char* buffer,
                                   size_t size, hostent** result, int* error) {
  return IBTWIN_NEXT(gethostbyname2_r)(Name(name).text(), family, entry, buffer, size, result,
                                       error);
}

IBTWIN_EXPORT int gethostname(char* name, size_t size) noexcept {
  const char* own = std::getenv(ibtwin::protocol::host_name_variable);
  if (own == nullptr) return IBTWIN_NEXT(gethostname)(name, size);
  std::strncpy(name, own, size);
  return std::strlen(own) < size ? 0 : shim::fail(ENAMETOOLONG);
}

IBTWIN_EXPORT int __gethostname_chk(char* name, size_t size, size_t room) noexcept {
  if (size > room) __chk_fail();
  return gethostname(name, size);
}

IBTWIN_EXPORT int uname(utsname* names) noexcept {
  const int result = IBTWIN_NEXT(uname)(names);
  const char* own = std::getenv(ibtwin::protocol::host_name_variable);
  if (result == 0 && own != nullptr) std::strncpy(names->nodename, own, sizeof names->nodename - 1);
  return result;
}
