#include "server/notify/sender.h"

#include <gtest/gtest.h>

#include "fake_time.h"
#include "server/billing/ledger/ledger.h"
#include "test_storage.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using notify::kJobEnds;
using notify::kJobStarts;

struct Broker {
  bool is_up = true;
  Strings refused;  ///< Message ids and routing keys.
  Strings received;
  int connections = 0;
};

class FakePublisher final : public notify::Publisher {
 public:
  explicit FakePublisher(Broker& broker) : broker_(broker) {
    ++broker.connections;
    if (!broker.is_up) throw Error("the broker cannot be reached");
  }

  size_t batch_size() const override { return 2; }

  Strings deliver(std::span<const notify::Message> messages,
                  const std::string& routing_key) override {
    Strings failures;
    for (const notify::Message& message : messages) {
      const bool is_refused =
          contains(broker_.refused, message.id) || contains(broker_.refused, routing_key);
      failures.emplace_back(is_refused ? "refused" : "");
      if (!is_refused) broker_.received.push_back(message.id);
    }
    return failures;
  }

 private:
  Broker& broker_;
};

class SenderTest : public OnBothDatabases {
 protected:
  void add(const notify::Channel& channel, const Strings& ids) {
    ledger.write([&](Store& store) {
      for (const std::string& id : ids) notify::enqueue(store, channel, {id, "type", "{}"});
    });
  }

  void run_for(Milliseconds duration) {
    for (const auto end = time.steady() + duration; time.steady() < end; time.advance(250ms)) {
      while (sender.round()) {
      }
    }
  }

  FakeTime time{1'750'000'000};
  billing::Ledger ledger{storage, "SU"};
  std::unique_ptr<Store> connection = billing::Ledger::open_for_reading(storage);
  Store& reader = *connection;
  Broker broker;
  notify::Sender sender{ledger,
                        reader,
                        {"amqp://mq",
                         [this] { return std::make_unique<FakePublisher>(broker); },
                         {{kJobStarts, "starts"}, {kJobEnds, "ends"}}},
                        time};
};
RUN_ON_BOTH_DATABASES(SenderTest);

TEST_P(SenderTest, ARefusedMessageBlocksNoOtherAndIsSentLater) {
  broker.refused = {"a", "b"};
  add(kJobStarts, {"a", "b", "c"});
  run_for(1s);
  EXPECT_EQ(broker.received, Strings({"c"}));
  EXPECT_EQ(sender.problem(), "message a for 'starts' stays in the outbox: refused");

  broker.refused.clear();
  run_for(11s);
  EXPECT_EQ(broker.received, Strings({"c", "a", "b"}));
  EXPECT_EQ(sender.problem(), "");
  EXPECT_EQ(notify::outbox_size(reader), 0);
}

TEST_P(SenderTest, ABlockedTopicBlocksNoOtherAndAnotherDestinationIsLeftAlone) {
  broker.refused = {"starts"};
  add(kJobStarts, {"a"});
  add({"elsewhere", kJobEnds.topic}, {"b"});
  add(kJobEnds, {"c"});
  run_for(1s);
  EXPECT_EQ(broker.received, Strings({"c"}));
  EXPECT_EQ(notify::outbox_size(reader), 2);
}

TEST_P(SenderTest, ABrokerThatIsDownIsTriedEveryTenSeconds) {
  broker.is_up = false;
  add(kJobEnds, {"a"});
  run_for(1min);
  EXPECT_EQ(sender.problem(), "messages for amqp://mq are waiting: the broker cannot be reached");
  broker.connections = 0;
  run_for(1min);
  EXPECT_EQ(broker.connections, 6);

  broker.is_up = true;
  run_for(11s);
  EXPECT_EQ(broker.received, Strings({"a"}));
}

TEST_P(SenderTest, AMessageIsRepeatedIfItsReceiptCannotBeStored) {
  add(kJobEnds, {"a"});
  ledger.write([](Store& store) { break_table(store, "outbox", "DELETE"); });
  sender.round();
  EXPECT_TRUE(has(sender.problem(), "no room"));
  ledger.write([](Store& store) { repair_table(store, "outbox"); });
  run_for(1s);
  EXPECT_EQ(broker.received, Strings({"a", "a"}));
  EXPECT_EQ(notify::outbox_size(reader), 0);
}

}  // namespace
}  // namespace steward::testing
