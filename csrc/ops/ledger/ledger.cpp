#include "ops/ledger/ledger.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>

namespace act {
namespace {

constexpr std::array kDescriptions = {
    "taken",
    "requires grad",
    "in training mode",
    "inside backward, a custom autograd.Function or torch.func",
    "inside another operator, in grad mode",
    "under a dispatch mode",
    "under a function mode or a tracer",
    "another library's kernel",
    "a tensor subclass",
    "not a dense CPU tensor",
    "empty",
    "float64",
    "another dtype",
    "unusual arguments",
    "out has another shape or dtype, or overlaps",
    "cannot be read as a formula",
    "what it depends on keeps changing",
    "the layer has changed since optimize",
    "a step has hooks, is random or has a tensor for a number",
    "this torch has no oneDNN",
    "oneDNN is turned off",
    "a lower float32 precision has been set",
    "no faster than PyTorch's",
};
static_assert(kDescriptions.size() == static_cast<std::size_t>(Outcome::kNoFaster) + 1);

constexpr std::size_t kMostNames = 1024;
constexpr std::size_t kShards = 32;

using Count = std::atomic<std::uint64_t>;
using Name = std::array<char, 64>;

// Its pages take no memory until they are written.
struct Ledger {
  struct alignas(64) Shard {
    Count counts[kMostNames][kDescriptions.size()];
  };

  torch_act::Settings settings = {.kernels = false, .keep_memory = false, .max_kept_bytes = 0};  // all zeros
  Count kept_bytes;
  Count most_kept_bytes;
  Count name_count;
  Name names[kMostNames];
  Shard shards[kShards];
  Shard at_last_reset;
};

// As bytes, since clang will not run so many constructors at compile time.
alignas(Ledger) constinit std::byte first_ledger[sizeof(Ledger)] = {};
constinit std::atomic<void*> own_memory = first_ledger;
constinit std::atomic<std::size_t> threads_seen = 0;
constinit std::mutex naming;

Ledger& own() { return *static_cast<Ledger*>(own_memory.load(std::memory_order_acquire)); }

// A child must neither write to its parent's file, nor find a lock held by a thread that it does not have.
void start_child() {
  new (&naming) std::mutex();
  void* fresh = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  move_ledger(fresh != MAP_FAILED ? fresh : first_ledger);
}

// Calls `since(name, outcome, total)` for the part of each count that is to be reported.
torch_act::Stats stats_of(const Ledger& ledger, const auto& since) {
  torch_act::Stats stats = {ledger.settings, ledger.kept_bytes, ledger.most_kept_bytes};
  for (std::size_t name = 0; name < std::min<std::size_t>(ledger.name_count, kMostNames); ++name) {
    for (std::size_t outcome = 0; outcome < kDescriptions.size(); ++outcome) {
      std::uint64_t total = 0;
      for (const Ledger::Shard& shard : ledger.shards) {
        total += shard.counts[name][outcome].load(std::memory_order_relaxed);
      }
      if (const std::uint64_t calls = total == 0 ? 0 : since(name, outcome, total); calls != 0) {
        const char* text = ledger.names[name].data();
        (outcome == 0 ? stats.taken[text] : stats.left[text][kDescriptions[outcome]]) += calls;
      }
    }
  }
  return stats;
}

}  // namespace

const char* describe(Outcome outcome) { return kDescriptions[static_cast<std::size_t>(outcome)]; }

Counter counter_for(std::string_view name) {
  [[maybe_unused]] static const int error = pthread_atfork(nullptr, nullptr, start_child);
  // A long name is cut between two characters of UTF-8.
  std::size_t length = std::min(name.size(), Name().size() - 1);
  while (length < name.size() && (name[length] & 0xc0) == 0x80) {
    --length;
  }
  name = name.substr(0, length);
  const std::scoped_lock lock(naming);
  Ledger& ledger = own();
  Counter counter = 0;
  while (counter < ledger.name_count && name_of(counter) != name) {
    ++counter;
  }
  if (counter >= kMostNames - 1) {
    counter = kMostNames - 1;
    name = "others";
  }
  if (counter == ledger.name_count) {
    name.copy(ledger.names[counter].data(), name.size());
    ++ledger.name_count;
  }
  return counter;
}

std::string_view name_of(Counter counter) { return own().names[counter].data(); }

void count(Counter counter, Outcome outcome) {
  thread_local const std::size_t shard = threads_seen++ % kShards;
  if (!Uncounted::is_active() && counter < kMostNames) {
    own().shards[shard].counts[counter][static_cast<std::size_t>(outcome)].fetch_add(1, std::memory_order_relaxed);
  }
}

void run_uncounted(const std::function<void()>& call) {
  const Uncounted uncounted;
  call();
}

void note_kept_bytes(std::size_t bytes) {
  Ledger& ledger = own();
  ledger.kept_bytes.store(bytes, std::memory_order_relaxed);
  ledger.most_kept_bytes.store(std::max<std::uint64_t>(ledger.most_kept_bytes, bytes), std::memory_order_relaxed);
}

torch_act::Settings& noted_settings() { return own().settings; }

std::size_t ledger_size() { return sizeof(Ledger); }

void move_ledger(void* memory) {
  const std::scoped_lock lock(naming);
  auto* to = static_cast<Ledger*>(memory);
  to->settings = own().settings;
  to->name_count = own().name_count.load();
  std::copy_n(own().names, to->name_count.load(), to->names);
  own_memory = to;
}

torch_act::Stats read_own_ledger(bool reset) {
  Ledger& ledger = own();
  return stats_of(ledger, [&](std::size_t name, std::size_t outcome, std::uint64_t total) {
    Count& before = ledger.at_last_reset.counts[name][outcome];
    return total - (reset ? before.exchange(total) : before.load());
  });
}

torch_act::Stats read_ledger(std::span<const std::byte> copy) {
  if (copy.size() != sizeof(Ledger) || reinterpret_cast<std::uintptr_t>(copy.data()) % alignof(Ledger) != 0) {
    throw std::invalid_argument("this is not a ledger of this build of torch_act");
  }
  return stats_of(*reinterpret_cast<const Ledger*>(copy.data()), [](auto, auto, std::uint64_t total) { return total; });
}

}  // namespace act
