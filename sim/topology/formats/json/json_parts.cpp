#include "sim/topology/formats/json/json_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

/// Stops the parser, which recurses, before a deep value can exhaust the stack.
struct DepthLimit : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DepthLimit> {
  bool StartObject() { return --room > 0; }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType /*count*/) { return ++room > 0; }
  bool EndArray(rapidjson::SizeType count) { return EndObject(count); }

  int room = 33;
};

std::string_view view_of(const JsonValue& string) {
  return {string.GetString(), string.GetStringLength()};
}

/// Gives the closing quote of the valid string that begins at `open`.
const char* end_of_string(const char* open) {
  for (++open; *open != '"'; ++open) open += *open == '\\' ? 1 : 0;
  return open;
}

}  // namespace

JsonPart checked_json(std::string_view text, Place start) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  DepthLimit limit;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse(stream, limit);
  // The parser takes a NUL for the end of the text.
  if (result && stream.Tell() == text.size()) return {start, text};
  const std::size_t offset = result ? stream.Tell() : result.Offset();
  std::string cause = "unexpected " + excerpt(text.substr(offset));
  if (!result && stream.Tell() == text.size()) cause = "it is cut short";
  if (result.Code() == rapidjson::kParseErrorNumberTooBig) cause = "a number is too large";
  if (limit.room == 0) cause = "it is nested too deeply";
  const auto lines = static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
  throw PlacedError({start.file, start.line + lines}, "not valid JSON: " + cause);
}

// The libraries can neither skip a value without parsing it, nor tell its line.
void for_each_part(JsonPart whole, const std::function<void(JsonPart)>& visit) {
  Place here = whole.place;
  Place start_place;
  const char* start = nullptr;
  std::size_t depth = 0;
  for (const char* next = whole.text.data(); next != whole.text.end(); ++next) {
    const char letter = *next;
    if (letter == '\n') ++here.line;
    if (static_cast<unsigned char>(letter) <= ' ') continue;
    if (depth == 1 && (letter == ',' || letter == ':' || letter == '}' || letter == ']')) {
      if (start != nullptr) visit({start_place, trim({std::exchange(start, nullptr), next})});
    } else if (depth == 1 && start == nullptr) {
      start = next;
      start_place = here;
    }
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (letter == '"') next = end_of_string(next);
  }
}

std::map<std::string, JsonPart> members_of(JsonPart object) {
  constexpr std::size_t max_members = 100;
  if (!trim(object.text).starts_with('{'))
    throw PlacedError(object.place, "expected a JSON object");
  std::map<std::string, JsonPart> members;
  JsonParser parser;
  std::optional<JsonPart> key;
  for_each_part(object, [&](JsonPart part) {
    if (!key) {
      key = part;
      return;
    }
    blaming(key->place, [&] {
      if (!members.emplace(view_of(parser.parse(*key)), part).second)
        throw Error(fmt::format("the key {} comes twice", excerpt(key->text)));
      if (members.size() > max_members) throw Error(fmt::format("more than {} keys", max_members));
    });
    key.reset();
  });
  return members;
}

const JsonValue& JsonParser::parse(JsonPart part) {
  if (part.text.size() > max_json_part)
    throw Error(fmt::format("larger than the limit of {} MiB for one entry", max_json_part >> 20U));
  document_.SetNull();
  pool_.Clear();
  return document_.Parse(part.text.data(), part.text.size());
}

std::uint64_t json_number(const JsonValue& value, std::string_view what, std::uint64_t min,
                          std::uint64_t max) {
  if (!value.IsUint64() || value.GetUint64() < min || value.GetUint64() > max)
    throw Error(fmt::format("\"{}\" must be a whole number from {} to {}", what, min, max));
  return value.GetUint64();
}

std::string_view json_text(const JsonValue& value, std::string_view what) {
  if (!value.IsString()) throw Error(fmt::format("\"{}\" must be a string", what));
  return view_of(value);
}

std::span<const JsonValue> json_array(const JsonValue& value, std::string_view what) {
  if (!value.IsArray()) throw Error(fmt::format("\"{}\" must be an array", what));
  return {value.Begin(), value.End()};
}

JsonObject::JsonObject(const JsonValue& value, std::initializer_list<std::string_view> known)
    : value_(value) {
  constexpr std::array types{"null", "boolean", "boolean", "object", "array", "string", "number"};
  if (!value.IsObject())
    throw Error(fmt::format("expected an object, found {}", types[value.GetType()]));
  for (const auto& member : json_members(value)) {
    if (std::ranges::find(known, view_of(member.name)) == known.end())
      throw Error(fmt::format("unknown key {}", excerpt(view_of(member.name))));
  }
}

// Of a key that comes twice, the last counts.
const JsonValue* JsonObject::find(std::string_view key) const {
  for (const auto* member = value_.MemberEnd(); member != value_.MemberBegin();) {
    if (view_of((--member)->name) == key) return &member->value;
  }
  return nullptr;
}

const JsonValue& JsonObject::operator[](std::string_view key) const {
  if (const JsonValue* found = find(key)) return *found;
  throw Error(fmt::format("\"{}\" is missing", key));
}

bool JsonObject::flag(std::string_view key) const {
  const JsonValue* found = find(key);
  if (found != nullptr && !found->IsBool())
    throw Error(fmt::format("\"{}\" must be true or false", key));
  return found != nullptr && found->GetBool();
}

std::map<std::string, std::uint64_t, std::less<>> JsonObject::values(std::string_view key) const {
  constexpr std::size_t max_values = 1000;
  std::map<std::string, std::uint64_t, std::less<>> values;
  const JsonValue* found = find(key);
  if (found == nullptr) return values;
  if (!found->IsObject() || found->MemberCount() > max_values)
    throw Error(fmt::format("\"{}\" must be an object of up to {} keys", key, max_values));
  for (const auto& [name, value] : json_members(*found))
    values[std::string(view_of(name))] = json_number(value, view_of(name), 0, UINT64_MAX);
  return values;
}

}  // namespace ibtwin::topology
