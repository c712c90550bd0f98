#include "sim/topology/formats/net/net_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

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
  const std::size_t close = text.rfind('"');
  if (open == close) return {.before = text, .quoted = std::nullopt, .after = {}};
  return {.before = text.substr(0, open),
          .quoted = text.substr(open + 1, close - open - 1),
          .after = text.substr(close + 1)};
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// The first `lid N` and `lmc N`. Comments are free text otherwise.
Address read_address(std::string_view text) {
  Address address;
  for (Cursor cursor(text); !cursor.at_end();) {
    const std::string_view word = cursor.take_word();
    if (!starts_with_digit(cursor.rest())) continue;
    if (!address.lid && same_in_any_case(word, "lid")) {
      address.lid = expect_lid(cursor);
    } else if (!address.lmc && same_in_any_case(word, "lmc")) {
      address.lmc = static_cast<unsigned>(cursor.expect_number("an LMC", 0, max_lmc));
    }
  }
  return address;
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

/// Reads the words after the peer. A stated rate wins over the options.
void read_rate_words(std::string_view text, bool in_comment, RateOptions& options, PortLine& line) {
  std::string_view previous;
  std::string_view before_previous;
  for (Cursor cursor(text); !cursor.at_end();) {
    const std::string_view word = cursor.take_word();
    const bool is_like_rate =
        (starts_with_digit(word) || word[0] == '?') && std::ranges::any_of(word, [](char letter) {
          return letter == 'x' || letter == 'X' || letter == '?';
        });
    if (const auto rate = is_like_rate ? parse_rate(word) : std::nullopt) {
      line.enabled = Rates::up_to(*rate);
      line.stated = PortLine::Stated::rate;
    } else if (word.size() >= 2 && word[1] == '=') {
      Cursor value(word.substr(2));
      const char option = lower_case(word.substr(0, 1))[0];
      options.read(option, value);
      if (option == 'v' && word.size() == 3 && word[2] >= '1' && word[2] <= '5') {
        line.vl_cap = static_cast<unsigned>(word[2] - '0');
      }
    } else if (is_like_rate && same_in_any_case(before_previous, "lid") &&
               starts_with_digit(previous)) {
      // ibnetdiscover writes question marks for a rate that is newer than itself.
      if (word.find('?') == std::string_view::npos) fail_unknown_rate(word);
      line.stated = PortLine::Stated::unknown_rate;
    } else if (!in_comment) {
      throw Error(fmt::format("expected w=, s=, e=, a rate or a comment, found {}", excerpt(word)));
    }
    before_previous = previous;
    previous = word;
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
  line.address = read_address(details);
  return line;
}

PortLine read_port_line(Cursor cursor, RateOptions defaults) {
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
  // After the description stands the peer's LID, not this port's.
  line.address = read_address(comment.before);
  read_rate_words(rest.substr(0, hash), false, defaults, line);
  read_rate_words(comment.before, true, defaults, line);
  read_rate_words(comment.after, true, defaults, line);
  if (line.stated != PortLine::Stated::rate) line.enabled = defaults.rates();
  return line;
}

}  // namespace ibtwin::topology
