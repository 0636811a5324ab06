// Whole pages for tensors, straight from the system. Freed ones stay for the next tensor, within a budget.
//
// The pool is a row of runs of pages, each leased or idle. A lease is cut from the shortest idle run that is long
// enough, and idle neighbours join again, so any size can reuse what any other has left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace act {

std::size_t page_size();

class PagePool {
 public:
  // This many bytes can be read on either side of a lease. QNNPACK and XNNPACK read a few.
  static constexpr std::size_t kGuardBytes = 64;
  // A run may need a mapping of its own, and Linux gives a process 65,530 of those.
  static constexpr std::size_t kMostRuns = 16384;

  struct Options {
    // Leases then start on a page, as torch's do under THP_MEM_ALLOC_ENABLE.
    bool wants_huge_pages = false;
    // Told, under the pool's lock, when it gets a budget, and when it has neither a budget nor a lease left.
    void (*set_in_use)(bool) = [](bool) {};
    // Told, under the lock too, how much is idle after each change.
    void (*note_idle)(std::size_t) = [](std::size_t) {};
  };

  explicit PagePool(Options options) : options_(options) {}

  // Null without a budget, or if the system refuses. The result is aligned to 64 bytes.
  void* take(std::size_t bytes);
  // False if `data` is not from take(). It allocates nothing, so it works when memory has run out.
  bool give_back(void* data) noexcept;

  // The most that may be idle.
  void set_budget(std::size_t bytes);
  // Returns what is idle to the system, and says whether there was any.
  bool release_idle();
  std::size_t idle_bytes();

  // To be held across a fork.
  std::mutex& mutex() { return mutex_; }

 private:
  using IdleRuns = std::set<std::pair<std::size_t, std::byte*>>;  // by size

  struct Run {
    std::size_t size;
    IdleRuns::node_type entry;  // its place among the idle runs, which it holds while it is leased

    bool is_leased() const { return !entry.empty(); }
  };
  using Runs = std::map<std::byte*, Run>;  // by address

  Runs::node_type new_lease(std::size_t size);
  std::byte* cut_from_idle(std::size_t size);
  std::byte* map_pages(std::size_t size);
  void make_idle(Runs::iterator run);
  void shrink_to(std::size_t bytes);
  void resize_idle(IdleRuns::iterator idle, std::size_t size);

  const Options options_;
  std::mutex mutex_;
  Runs runs_;
  IdleRuns idle_;  // no two adjoin
  std::size_t budget_ = 0;
  std::size_t allowance_ = SIZE_MAX;  // of the limits on this process
  std::size_t idle_bytes_ = 0;
  std::size_t leased_bytes_ = 0;
  std::size_t most_leased_bytes_ = 0;
};

}  // namespace act
