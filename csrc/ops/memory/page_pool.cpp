#include "ops/memory/page_pool.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "kernels/runtime/system.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace act {
namespace {

// So that AddressSanitizer sees a use after free.
void set_accessible([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t size,
                    [[maybe_unused]] bool accessible) {
#ifdef __SANITIZE_ADDRESS__
  accessible ? __asan_unpoison_memory_region(start, size) : __asan_poison_memory_region(start, size);
#endif
}

void unmap(void* start, std::size_t size) {
  set_accessible(start, size, true);
  // It fails if the process has no mapping to spare for the two ends.
  if (munmap(start, size) != 0) {
    madvise(start, size, MADV_DONTNEED);
  }
}

// Idle pages count against a limit on the process's memory, and we cannot see an allocation fail that is not ours. So
// under a limit they get only a sliver of it.
std::size_t allowed_by_limits() {
  constexpr std::size_t kShare = 32;
  rlim_t least = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      least = std::min(least, limit.rlim_cur);
    }
  }
  return least / kShare;
}

// Tensors that all start at one place in their pages would compete for the same cache sets. The steps are long, since a
// load just behind a store, modulo 4 KB, waits for it.
std::size_t staggered_offset(const std::byte* start) {
  constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  const std::size_t one_of_eight = reinterpret_cast<std::uintptr_t>(start) / page_size() * kGoldenRatio >> 61;
  return PagePool::kGuardBytes + (512 * one_of_eight);
}

}  // namespace

std::size_t page_size() {
  static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

void* PagePool::take(std::size_t bytes) {
  const std::size_t spare_pages = options_.wants_huge_pages ? 2 : 1;
  const std::size_t size = (((bytes + page_size() - 1) / page_size()) + spare_pages) * page_size();
  const std::scoped_lock lock(mutex_);
  if (bytes > PTRDIFF_MAX || budget_ == 0 || runs_.size() >= kMostRuns) {
    return nullptr;
  }
  // First, since it may throw.
  Runs::node_type lease = new_lease(size);
  std::byte* start = cut_from_idle(size);
  start = start != nullptr ? start : map_pages(size);
  if (start == nullptr) {
    return nullptr;
  }
  lease.key() = start;
  runs_.insert(std::move(lease));
  leased_bytes_ += size;
  most_leased_bytes_ = std::max(most_leased_bytes_, leased_bytes_);
  std::byte* data = start + (options_.wants_huge_pages ? page_size() : staggered_offset(start));
  set_accessible(start, size, false);
  set_accessible(data - kGuardBytes, bytes + (2 * kGuardBytes), true);
  return data;
}

bool PagePool::give_back(void* data) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto above = runs_.upper_bound(static_cast<std::byte*>(data));
  if (above == runs_.begin()) {
    return false;
  }
  const auto run = std::prev(above);
  const std::size_t size = run->second.size;
  if (data >= run->first + size) {
    return false;
  }
  leased_bytes_ -= size;
  if (const std::size_t most = std::min(budget_, allowance_); size <= most) {
    make_idle(run);
    shrink_to(most);
  } else {
    unmap(run->first, size);
    runs_.erase(run);
  }
  if (budget_ == 0 && runs_.empty()) {
    options_.set_in_use(false);
  }
  return true;
}

void PagePool::set_budget(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  budget_ = bytes;
  shrink_to(bytes);
  if (bytes == 0) {
    most_leased_bytes_ = leased_bytes_;
  }
  options_.set_in_use(bytes > 0 || !runs_.empty());
}

bool PagePool::release_idle() {
  const std::scoped_lock lock(mutex_);
  const bool had_any = idle_bytes_ > 0;
  shrink_to(0);
  most_leased_bytes_ = leased_bytes_;
  return had_any;
}

std::size_t PagePool::idle_bytes() {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

PagePool::Runs::node_type PagePool::new_lease(std::size_t size) {
  IdleRuns one_entry = {{}};
  Runs one_run;
  return one_run.extract(one_run.emplace(nullptr, Run{size, one_entry.extract(one_entry.begin())}).first);
}

// From a run's upper end, since new mappings come below the old and can then join what is left.
std::byte* PagePool::cut_from_idle(std::size_t size) {
  const auto best = idle_.lower_bound({size, nullptr});
  if (best == idle_.end()) {
    return nullptr;
  }
  const auto [whole, start] = *best;
  resize_idle(best, whole - size);
  options_.note_idle(idle_bytes_);
  return start + (whole - size);
}

std::byte* PagePool::map_pages(std::size_t size) {
  // Idle runs that are too short must not add up to a higher peak. A little slack lets a steady workload settle.
  constexpr std::size_t kLeastSlack = 16 << 20;
  const std::size_t peak = std::max(most_leased_bytes_, leased_bytes_ + size);
  allowance_ = allowed_by_limits();
  shrink_to(std::min(allowance_, peak - (leased_bytes_ + size) + (peak / 8) + kLeastSlack));
  const auto map = [&] { return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); };
  void* start = map();
  if (start == MAP_FAILED) {
    shrink_to(0);
    start = map();
  }
  if (start == MAP_FAILED) {
    return nullptr;
  }
  if (options_.wants_huge_pages) {
    advise_huge_pages(start, size);
  }
  return static_cast<std::byte*>(start);
}

void PagePool::make_idle(Runs::iterator run) {
  auto& [start, own] = *run;
  set_accessible(start, own.size, false);
  std::size_t size = own.size;
  if (const auto above = std::next(run);
      above != runs_.end() && above->first == start + size && !above->second.is_leased()) {
    size += above->second.size;
    resize_idle(idle_.find({above->second.size, above->first}), 0);
  }
  if (const auto below = run == runs_.begin() ? run : std::prev(run);
      below->first + below->second.size == start && !below->second.is_leased()) {
    resize_idle(idle_.find({below->second.size, below->first}), below->second.size + size);
    runs_.erase(run);
    return;
  }
  own.size = size;
  own.entry.value() = {size, start};
  idle_.insert(std::move(own.entry));
  idle_bytes_ += size;
}

// The shortest runs go first, since they serve the fewest sizes.
void PagePool::shrink_to(std::size_t bytes) {
  while (idle_bytes_ > bytes) {
    const auto [size, start] = *idle_.begin();
    const std::size_t excess = std::min(size, (idle_bytes_ - bytes + page_size() - 1) / page_size() * page_size());
    resize_idle(idle_.begin(), size - excess);
    unmap(start + (size - excess), excess);
  }
  options_.note_idle(idle_bytes_);
}

// Moves the run's upper end. At a size of 0 the run is gone.
void PagePool::resize_idle(IdleRuns::iterator idle, std::size_t size) {
  IdleRuns::node_type entry = idle_.extract(idle);
  auto& [old_size, start] = entry.value();
  idle_bytes_ = idle_bytes_ - old_size + size;
  if (size == 0) {
    runs_.erase(start);
    return;
  }
  runs_.find(start)->second.size = old_size = size;
  idle_.insert(std::move(entry));
}

}  // namespace act
