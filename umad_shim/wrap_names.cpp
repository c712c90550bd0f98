// The resolver. A simulated host's name stands for its address, and all other names are libc's.
#include <arpa/inet.h>
#include <netdb.h>

#include <cstring>

#include "simulator.hpp"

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
