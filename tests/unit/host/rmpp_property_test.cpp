// RMPP over a link that loses, repeats and reorders packets.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <list>
#include <random>

#include "sim/wire/rmpp.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

/// Stands between the fabric and the hosts. Its chances are in per cent.
class BadLink final : public fabric::HostSide {
 public:
  struct Habits {
    unsigned loss, repetition, lateness;
  };

  BadLink(Bench& bench, Habits habits, unsigned seed)
      : bench_(bench), habits_(habits), engine_(seed) {
    bench.fabric.attach(*this);
  }

  void receive(const fabric::Arrival& arrival) override {
    if (happens(habits_.loss)) return;
    for (int copies = happens(habits_.repetition) ? 2 : 1; copies > 0; --copies) {
      const auto delay = happens(habits_.lateness) ? 1ms * static_cast<int>(engine_() % 150) : 0ms;
      held_.emplace_back(bench_, arrival).start(delay);
    }
  }

 private:
  struct Held final : fabric::Timer {
    Held(Bench& target, const fabric::Arrival& held)
        : Timer(target.fabric.clock()), bench(target), arrival(held) {}
    void on_expiry() override { bench.kernel.receive(arrival); }

    Bench& bench;
    fabric::Arrival arrival;
  };

  bool happens(unsigned chance) { return engine_() % 100 < chance; }

  Bench& bench_;
  Habits habits_;
  std::mt19937 engine_;
  std::list<Held> held_;
};

struct Transfer {
  std::vector<std::uint8_t> sent;
  std::vector<host::Message> at_client;
  std::vector<host::Message> at_server;
};

/// A GetTable that arrives, and then its response over the bad link.
Transfer transfer(BadLink::Habits habits, std::size_t size, unsigned retries, unsigned seed) {
  constexpr auto kind = wire::MgmtClass::administration;
  Bench bench;
  bench.activate();
  Program client(bench, "a", kind, {}, 1);
  Program server(bench, "b", kind, wire::Method::get_table, 1);
  wire::Mad mad = wire::make_request(kind, wire::Method::get_table, wire::Attribute{0x11});
  mad.set(wire::mad::class_version, 2);
  EXPECT_EQ(client.send(mad, {.lid = Lid{2}, .timeout_ms = 600'000}), std::errc{});
  mad = server.receive().value().mad;
  mad.set(wire::mad::method, wire::Method::get_table_response);
  mad.set(wire::rmpp::active, true);

  Transfer result{.sent = {mad.bytes.begin(), mad.bytes.begin() + 56}};
  std::generate_n(std::back_inserter(result.sent), size,
                  [engine = std::mt19937(seed)]() mutable { return engine(); });
  const BadLink link(bench, habits, seed);
  EXPECT_EQ(server.send(result.sent, {.lid = Lid{1}, .retries = retries}), std::errc{});
  bench.advance(1h);
  while (auto message = client.receive()) result.at_client.push_back(*message);
  while (auto message = server.receive()) result.at_server.push_back(*message);
  RC_ASSERT(!bench.fabric.clock().next_deadline());
  return result;
}

bool is_exact(const Transfer& done) {
  const host::Bytes got = done.at_client.at(0).bytes();
  return std::ranges::equal(got.subspan(std::min(got.size(), wire::rmpp::header_end)),
                            host::Bytes(done.sent).subspan(wire::rmpp::header_end));
}

template <class Property>
void check_seeded(Property property) {
  const rc::detail::TestParams parameters{.seed = 20'260'101, .maxSuccess = 400};
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters, silent);
  std::ostringstream text;
  rc::detail::printResultMessage(result, text);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << text.str();
}

unsigned any_below(unsigned limit) { return *rc::gen::resize(100, rc::gen::inRange(0U, limit)); }

TEST(RmppProperty, DeliversTheExactMessageOrATimeout) {
  unsigned delivered = 0;
  unsigned lost = 0;
  check_seeded([&] {
    const BadLink::Habits habits{any_below(25), any_below(50), any_below(100)};
    const Transfer done = transfer(habits, any_below(30'000), any_below(6), any_below(1'000'000));
    RC_ASSERT(done.at_client.size() == 1U);
    const bool timed_out = done.at_client[0].header.status == ETIMEDOUT;
    RC_ASSERT((timed_out ? done.at_client[0].length == 24U : is_exact(done)));
    // The sender hears nothing, or one timeout. That may follow a success, if the last ACK was
    // lost.
    RC_ASSERT(done.at_server.size() <= 1U);
    for (const host::Message& report : done.at_server)
      RC_ASSERT(report.header.status == unsigned{ETIMEDOUT});
    ++(timed_out ? lost : delivered);
  });
  EXPECT_GT(delivered, 50U);
  EXPECT_GT(lost, 50U);
}

TEST(RmppProperty, RepetitionAndReorderingAloneLoseNothing) {
  check_seeded([] {
    const BadLink::Habits habits{0, any_below(100), any_below(100)};
    const Transfer done = transfer(habits, any_below(30'000), 0, any_below(1'000'000));
    RC_ASSERT(done.at_client.size() == 1U);
    RC_ASSERT(is_exact(done));
    RC_ASSERT(done.at_server.empty());
  });
}

}  // namespace
}  // namespace ibtwin::test
