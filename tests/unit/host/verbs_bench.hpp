// Two programs with a QP each, on the two hosts of the bench.
#pragma once

#include <gmock/gmock.h>

#include <numeric>

#include "sim/host/findings.hpp"
#include "sim/inspect/findings.hpp"
#include "tests/unit/support/bench.hpp"
#include "tests/unit/support/verbs_program.hpp"

namespace ibtwin::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using verbs::Event;
using verbs::Opcode;
using verbs::QpState;
using verbs::Status;

/// A completion's wr_id and status.
using Done = std::pair<std::uint64_t, Status>;

inline std::vector<Done> completed(VerbsProgram& program) {
  std::vector<Done> all;
  while (const auto each = program.completions.pop()) {
    all.emplace_back(each->wr_id, static_cast<Status>(each->status));
  }
  return all;
}

inline verbs::SendEntry request(std::uint64_t id, Opcode opcode) {
  return {.id = id, .opcode = opcode, .flags = verbs::send_flag::signaled};
}

inline verbs::SendEntry rdma(std::uint64_t id, Opcode opcode, std::uint32_t key,
                             std::uint64_t offset) {
  verbs::SendEntry entry = request(id, opcode);
  entry.rdma = {.address = VerbsProgram::address(offset), .r_key = key};
  return entry;
}

inline verbs::SendEntry atomic(std::uint64_t id, Opcode opcode, std::uint32_t key,
                               std::uint64_t compare_or_add, std::uint64_t swap = 0) {
  verbs::SendEntry entry = request(id, opcode);
  entry.atomic = {VerbsProgram::address(0), compare_or_add, swap, key};
  return entry;
}

inline std::uint64_t word_at(VerbsProgram& program, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &program.memory()[offset], sizeof word);
  return word;
}

inline void fill(VerbsProgram& program) {
  std::array<std::uint8_t, 251> pattern{};
  std::iota(pattern.begin(), pattern.end(), 1);
  std::vector<std::uint8_t>& bytes = program.memory();
  for (std::size_t at = 0; at < bytes.size(); at += pattern.size()) {
    std::memcpy(&bytes[at], pattern.data(), std::min(pattern.size(), bytes.size() - at));
  }
}

class Verbs : public testing::Test {
 protected:
  static constexpr fabric::Time ack_timeout = 4'194'304ns;

  Verbs() {
    bench.activate();
    make({});
  }

  /// Replaces the programs. Their settings can be changed before connect().
  void make(QpOptions options) {
    a.emplace(bench, "a", options);
    b.emplace(bench, "b", options);
    of_a = VerbsProgram::settings_for(*b);
    of_b = VerbsProgram::settings_for(*a);
  }

  void connect() {
    a->connect(of_a);
    b->connect(of_b);
  }

  void write(std::uint64_t id, std::uint32_t length = 8) {
    ASSERT_EQ(a->post(rdma(id, Opcode::rdma_write, b->key, 0), {a->buffer(0, length)}), host::ok);
  }

  void send(std::uint64_t id, std::uint32_t length = 8) {
    ASSERT_EQ(a->post(request(id, Opcode::send), {a->buffer(0, length)}), host::ok);
  }

  /// As the user reads them, one a line.
  std::string findings() {
    std::string text;
    const inspect::Names names(bench.topology, bench.hosts, bench.fabric);
    for (const auto& finding : inspect::umad_findings(bench.kernel, names)) {
      text += finding_line(finding) + "\n";
    }
    return text;
  }

  Bench bench;
  std::optional<VerbsProgram> a;
  std::optional<VerbsProgram> b;
  ib_uverbs_modify_qp of_a{};
  ib_uverbs_modify_qp of_b{};
};

}  // namespace ibtwin::test
