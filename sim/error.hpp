// The one exception that every layer throws.
#pragma once

#include <stdexcept>

namespace ibtwin {

/// Something the user asked for cannot be done. The text is complete and fit to show.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ibtwin
