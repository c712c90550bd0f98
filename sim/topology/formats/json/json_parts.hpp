// Reads a large JSON text one small part at a time, so that no tree of the whole is ever built.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/reading.hpp"

// RapidJSON 1.1.0 adds to a null pointer to see whether its stack must grow, and its own iterator
// does not compile as C++20.
#define RAPIDJSON_NOMEMBERITERATORCLASS
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/document.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace ibtwin::topology {

/// The text of a valid value, and where it begins.
struct JsonPart {
  Place place;
  std::string_view text;
};

/// Gives the whole text as a part. Throws PlacedError unless it is valid, and 32 levels deep at
/// most.
JsonPart checked_json(std::string_view text, Place start);
/// Visits the elements of an array, or the keys and values of an object in turn.
void for_each_part(JsonPart whole, const std::function<void(JsonPart)>& visit);
/// Throws PlacedError unless it is an object with a few different keys.
std::map<std::string, JsonPart> members_of(JsonPart object);

// All that follows throws Error, without a place.

using JsonValue = rapidjson::Value;

/// Parses parts one after the other, into the same memory.
class JsonParser {
 public:
  /// The value lasts until the next call.
  const JsonValue& parse(JsonPart part);

 private:
  std::vector<char> memory_ = std::vector<char>(65536);
  rapidjson::MemoryPoolAllocator<> pool_{memory_.data(), memory_.size()};
  rapidjson::Document document_{&pool_};
};

/// `what` names the value in a message.
std::uint64_t json_number(const JsonValue& value, std::string_view what, std::uint64_t min,
                          std::uint64_t max);
std::string_view json_text(const JsonValue& value, std::string_view what);
std::span<const JsonValue> json_array(const JsonValue& value, std::string_view what);

inline std::span<const JsonValue::Member> json_members(const JsonValue& object) {
  return {object.MemberBegin(), object.MemberEnd()};
}

/// An object with none but the known keys, so that a mistyped one is noticed.
class JsonObject {
 public:
  JsonObject(const JsonValue& value, std::initializer_list<std::string_view> known);

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  const JsonValue& operator[](std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const {
    return std::string(json_text((*this)[key], key));
  }
  [[nodiscard]] unsigned number(std::string_view key, unsigned min, unsigned max) const {
    return static_cast<unsigned>(json_number((*this)[key], key, min, max));
  }
  // These give 0, false or nothing for a key that is absent.
  [[nodiscard]] unsigned number_or_0(std::string_view key, unsigned max) const {
    return has(key) ? number(key, 0, max) : 0;
  }
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::span<const JsonValue> array(std::string_view key) const {
    return has(key) ? json_array((*this)[key], key) : std::span<const JsonValue>();
  }
  /// An object of whole numbers.
  [[nodiscard]] std::map<std::string, std::uint64_t, std::less<>> values(
      std::string_view key) const;

 private:
  [[nodiscard]] const JsonValue* find(std::string_view key) const;

  const JsonValue& value_;
};

}  // namespace ibtwin::topology
