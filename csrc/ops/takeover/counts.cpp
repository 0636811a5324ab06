#include "ops/takeover/counts.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace act {
namespace {

constexpr std::array kDescriptions = {
    "taken",
    "requires grad",
    "in training mode",
    "inside backward, a custom autograd.Function or torch.func",
    "inside another operator, in grad mode",
    "under a dispatch mode",
    "another library's kernel",
    "not a dense CPU tensor",
    "empty",
    "float64",
    "not a float dtype",
    "unusual arguments",
    "out has another shape or dtype, or overlaps",
    "no faster than PyTorch's",
};
static_assert(kDescriptions.size() == static_cast<std::size_t>(Outcome::kNoFaster) + 1);

constexpr std::size_t kShards = 64;

using Count = std::atomic<std::uint64_t>;
static_assert(Count::is_always_lock_free, "or processes could not share one");

struct alignas(64) Shard {
  Count counts[kMostOperators][2][kDescriptions.size()];
};
using Table = std::array<Shard, kShards>;

// Its pages take no memory until a thread counts in them.
Table own_table;
std::atomic<std::size_t> threads_seen = 0;

std::atomic<Table*> shared_table = nullptr;
// So that the first threads of all processes do not meet in one shard.
std::atomic<std::size_t> shared_offset = 0;

std::size_t shard_of_this_thread() {
  thread_local const std::size_t shard = threads_seen++ % kShards;
  return shard;
}

std::span<Shard> own_shards() { return std::span(own_table).first(std::min(threads_seen.load(), kShards)); }

void for_each_count(std::span<Shard> shards, const auto& visit) {
  for (Shard& shard : shards) {
    for (const Operator* op : operators()) {
      for (const bool is_backward : {false, true}) {
        for (std::size_t outcome = 0; outcome < kDescriptions.size(); ++outcome) {
          if (Count& each = shard.counts[op->number][is_backward ? 1 : 0][outcome]; each != 0) {
            visit(*op, is_backward, static_cast<Outcome>(outcome), each);
          }
        }
      }
    }
  }
}

}  // namespace

const char* describe(Outcome outcome) { return kDescriptions[static_cast<std::size_t>(outcome)]; }

std::string counted_name(const Operator& op, bool is_backward) {
  return op.name.substr(op.name.starts_with('_') ? 1 : 0) + (is_backward ? "_backward" : "");
}

void count(const Operator& op, bool is_backward, Outcome outcome) {
  const auto add_to = [&](Shard& shard) {
    shard.counts[op.number][is_backward ? 1 : 0][static_cast<std::size_t>(outcome)].fetch_add(
        1, std::memory_order_relaxed);
  };
  const std::size_t shard = shard_of_this_thread();
  add_to(own_table[shard]);
  if (Table* shared = shared_table) [[unlikely]] {
    add_to((*shared)[(shard + shared_offset) % kShards]);
  }
}

void prepare_counts() {
  pthread_atfork(nullptr, nullptr, [] {
    for_each_count(own_shards(), [](const Operator&, bool, Outcome, Count& each) { each = 0; });
    shared_offset = getpid();
  });
}

std::size_t shared_counts_size() { return sizeof(Table); }

void share_counts(void* memory) {
  shared_offset = getpid();
  shared_table = static_cast<Table*>(memory);
}

void read_counts(Reading reading, c10::function_ref<void(const std::string&, Outcome, std::uint64_t)> visit) {
  Table* shared = reading == Reading::kShared ? shared_table.load() : nullptr;
  for_each_count(shared != nullptr ? std::span<Shard>(*shared) : own_shards(), [&](const Operator& op, bool is_backward,
                                                                                   Outcome outcome, Count& each) {
    visit(counted_name(op, is_backward), outcome, reading == Reading::kOwnThenReset ? each.exchange(0) : each.load());
  });
}

}  // namespace act
