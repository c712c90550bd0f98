#include "sim/topology/formats/net/net_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/fields.hpp"

namespace ibtwin::topology {
namespace {

/// A comment, split around its description. Descriptions may hold quotes, so the last one closes.
struct Comment {
  std::string_view before;
  std::optional<std::string_view> quoted;
  std::string_view after;
};

Comment split_comment(std::string_view text) {
  const std::size_t open = text.find('"');
  const std::size_t close = open == text.npos ? open : text.rfind('"');
  if (open == close) return {.before = text, .quoted = std::nullopt, .after = {}};
  return {.before = text.substr(0, open),
          .quoted = text.substr(open + 1, close - open - 1),
          .after = text.substr(close + 1)};
}

bool starts_with_digit(std::string_view text) { return !text.empty() && is_digit(text[0]); }

/// Takes the number after the first `lid` and the first `lmc`. Comments are free text otherwise.
bool take_address_part(std::string_view word, Cursor& cursor, Address& address) {
  if (word.size() != 3 || !starts_with_digit(cursor.rest())) return false;
  if (!address.lid && same_in_any_case(word, "lid")) {
    address.lid = expect_lid(cursor);
  } else if (!address.lmc && same_in_any_case(word, "lmc")) {
    address.lmc = static_cast<unsigned>(cursor.expect_number("an LMC", 0, max_lmc));
  } else {
    return false;
  }
  return true;
}

/// Passes the labels that follow a port number. A GUID is the last of them, if there is one.
std::optional<Guid> read_port_guid(Cursor& cursor) {
  std::optional<std::uint64_t> guid;
  while (true) {
    if (const auto label = cursor.take_enclosed('(', ')')) {
      guid = parse_hex(*label);
      if (!guid && label->find('/') == std::string_view::npos) {
        throw Error(fmt::format("{} is not a GUID", excerpt(*label)));
      }
    } else if (cursor.take("[ext")) {
      cursor.expect_number("an external port number", 0, UINT16_MAX);
      cursor.expect("]");
    } else {
      return guid.value_or(0) == 0 ? std::nullopt : std::optional(Guid{guid.value_or(0)});
    }
  }
}

bool is_like_rate(std::string_view word) {
  const auto is_cross = [](char letter) { return to_lower(letter) == 'x' || letter == '?'; };
  return (starts_with_digit(word) || word[0] == '?') && std::ranges::any_of(word, is_cross);
}

/// The parts of a port line after the peer. Only the second has this port's address: after the
/// description stands the peer's LID.
enum class Part : std::uint8_t { before_comment, before_description, after_description };

/// A stated rate wins over the options.
void read_words(std::string_view text, Part part, RateOptions& options, PortLine& line) {
  bool was_lid = false;
  for (Cursor cursor(text); !cursor.at_end();) {
    const std::string_view word = cursor.take_word();
    const bool is_lid = same_in_any_case(word, "lid") && starts_with_digit(cursor.rest()) &&
                        !parse_rate(Cursor(cursor).take_word());
    const bool follows_a_lid = std::exchange(was_lid, is_lid);
    if (part == Part::before_description && (is_lid || same_in_any_case(word, "lmc")) &&
        take_address_part(word, cursor, line.address))
      continue;
    if (part != Part::before_comment && is_lid) {
      cursor.take_word();
      continue;
    }
    if (const auto rate = parse_rate(word)) {
      line.enabled = Rates::up_to(*rate);
      line.stated = PortLine::Stated::rate;
    } else if (word.size() >= 2 && word[1] == '=') {
      Cursor value(word.substr(2));
      const char option = to_lower(word[0]);
      options.read(option, value);
      if (option == 'v' && word.size() == 3 && word[2] >= '1' && word[2] <= '5') {
        line.vl_cap = static_cast<unsigned>(word[2] - '0');
      }
    } else if (follows_a_lid && is_like_rate(word)) {
      // ibnetdiscover writes question marks for a rate that is newer than itself.
      if (word.find('?') == std::string_view::npos) fail_unknown_rate(word);
      line.stated = PortLine::Stated::unknown_rate;
    } else if (part == Part::before_comment) {
      throw Error(fmt::format("expected w=, s=, e=, a rate or a comment, found {}", excerpt(word)));
    }
  }
}

}  // namespace

void RateOptions::read(char option, Cursor& value) {
  const auto number = [&](std::string_view what, unsigned min, unsigned max) {
    return static_cast<unsigned>(value.expect_number(what, min, max));
  };
  if (option == 'w') width = number("the mask of widths", 1, 31);
  if (option == 's') speed = number("the mask of speeds", 0, 7);
  if (option == 'e') extended_speed = number("the mask of extended speeds", 0, 15);
}

Rates RateOptions::rates() const {
  // Ports at an extended speed may report no base speed, which ibsim reads as QDR.
  const unsigned base = speed == 0 ? wire::encode(Speeds{Speed::qdr}).base : speed;
  return {.widths = wire::decode_widths(width),
          .speeds = wire::decode_speeds({.base = base, .extended = extended_speed})};
}

PortNumber read_port_number(Cursor& cursor) {
  const auto number = cursor.expect_number("a port number", 1, max_ports);
  cursor.expect("]");
  return static_cast<PortNumber>(number);
}

NodeLine read_node_line(Cursor cursor) {
  NodeLine line;
  line.port_count = static_cast<unsigned>(cursor.expect_number("the port count", 1, max_ports));
  line.id = cursor.expect_quoted("the node's id");
  if (cursor.at_end()) return line;

  cursor.expect("#");
  const Comment comment = split_comment(cursor.rest());
  std::string_view details = comment.after;
  if (comment.quoted) {
    line.description = *comment.quoted;
  } else {
    const std::string padded = " " + lower_case(comment.before);
    const std::size_t end =
        std::min({padded.find(" enhanced port "), padded.find(" base port "), padded.find(" lid "),
                  padded.find(" lmc "), comment.before.size()});
    const std::string_view text = trim(comment.before.substr(0, end));
    if (!text.empty()) line.description = fit_description(text);
    details = comment.before.substr(end);
  }
  line.enhanced_port0 = contains_in_any_case(details, "enhanced");
  for (Cursor words(details); !words.at_end();)
    take_address_part(words.take_word(), words, line.address);
  return line;
}

// Most of a large file is port lines. As one function, this keeps its cursor in registers.
[[gnu::flatten]] PortLine read_port_line(Cursor cursor, RateOptions defaults) {
  PortLine line;
  cursor.expect("[");
  line.number = read_port_number(cursor);
  line.guid = read_port_guid(cursor);
  line.peer = cursor.expect_quoted("the peer's id");
  if (cursor.take("[")) line.peer_port = read_port_number(cursor);
  line.peer_guid = read_port_guid(cursor);

  const std::string_view rest = cursor.rest();
  const std::size_t hash = rest.find('#');
  const Comment comment =
      split_comment(hash == std::string_view::npos ? "" : rest.substr(hash + 1));
  read_words(rest.substr(0, hash), Part::before_comment, defaults, line);
  read_words(comment.before, Part::before_description, defaults, line);
  read_words(comment.after, Part::after_description, defaults, line);
  if (line.stated != PortLine::Stated::rate) line.enabled = defaults.rates();
  return line;
}

}  // namespace ibtwin::topology
