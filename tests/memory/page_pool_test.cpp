// Seeded traffic on the page pool from several threads. `make test-pool` runs it under each sanitizer.
#include "ops/memory/page_pool.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

namespace act {
namespace {

constexpr std::size_t kBudget = 8 << 20;

void expect(bool holds, const char* what) {
  if (!holds) {
    std::printf("FAILED: %s\n", what);
    std::abort();
  }
}

// A mark on each page shows whether two leases overlap.
struct Lease {
  unsigned char* data;
  std::size_t bytes;
  unsigned char mark;

  void for_each_marked(const auto& visit) const {
    for (std::size_t i = 0; i < bytes; i += page_size()) {
      visit(data[i]);
    }
    visit(data[bytes - 1]);
  }
};

void read_guards(const Lease& lease) {
  const volatile unsigned char* start = lease.data - PagePool::kGuardBytes;
  [[maybe_unused]] const int sum = start[0] + start[lease.bytes + (2 * PagePool::kGuardBytes) - 1];
}

void give_back(PagePool& pool, const Lease& lease) {
  lease.for_each_marked([&](unsigned char byte) { expect(byte == lease.mark, "a lease keeps its contents"); });
  expect(pool.give_back(lease.data), "the pool knows its lease");
}

void make_traffic(PagePool& pool, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Lease> held;
  for (int step = 0; step < 4000; ++step) {
    const std::size_t bytes = 1 + (random() % (std::size_t{4096} << (random() % 10)));
    if (auto* data = static_cast<unsigned char*>(pool.take(bytes))) {
      expect(reinterpret_cast<std::uintptr_t>(data) % 64 == 0, "a lease is aligned");
      const Lease& lease = held.emplace_back(Lease{data, bytes, static_cast<unsigned char>(random())});
      lease.for_each_marked([&](unsigned char& byte) { byte = lease.mark; });
      read_guards(lease);
    }
    while (held.size() > random() % 64) {
      std::swap(held[random() % held.size()], held.back());
      give_back(pool, held.back());
      held.pop_back();
    }
    if (random() % 200 == 0) {
      pool.set_budget(random() % 3 == 0 ? 0 : kBudget);
    }
    if (random() % 500 == 0) {
      pool.release_idle();
    }
    expect(pool.idle_bytes() <= kBudget, "what is idle is within the budget");
    expect(!pool.give_back(&random), "other memory is refused");
  }
  std::ranges::for_each(held, [&](const Lease& lease) { give_back(pool, lease); });
}

std::atomic<bool> is_in_use = false;

void check(bool wants_huge_pages) {
  PagePool pool({wants_huge_pages, [](bool value) { is_in_use = value; }});
  expect(pool.take(1) == nullptr, "nothing is leased without a budget");
  pool.set_budget(kBudget);
  expect(pool.take(SIZE_MAX) == nullptr && pool.take(SIZE_MAX / 4) == nullptr, "too much is refused");
  {
    std::vector<std::jthread> threads;
    for (unsigned seed = 0; seed < 4; ++seed) {
      threads.emplace_back(make_traffic, std::ref(pool), seed);
    }
  }
  pool.set_budget(kBudget);
  void* last = pool.take(100);
  pool.set_budget(0);
  expect(is_in_use && pool.idle_bytes() == 0, "a lease outlives the budget");
  pool.give_back(last);
  expect(!is_in_use, "the pool ends with its last lease");
}

}  // namespace
}  // namespace act

int main() {
  act::check(/*wants_huge_pages=*/false);
  act::check(/*wants_huge_pages=*/true);
  std::puts("the page pool holds");
}
