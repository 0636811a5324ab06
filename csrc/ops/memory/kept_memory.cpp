#include "ops/memory/kept_memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/env.h>
#include <c10/util/numa.h>
#include <pthread.h>

#include <atomic>

#include "ops/ledger/ledger.h"
#include "ops/memory/page_pool.h"

C10_DECLARE_bool(caffe2_cpu_allocator_do_zero_fill);
C10_DECLARE_bool(caffe2_cpu_allocator_do_junk_fill);

namespace act {
namespace {

// malloc keeps smaller blocks well, and a lease's spare page would weigh too much on them.
constexpr std::size_t kLeastPages = 16;

std::atomic<std::size_t> current_budget = 0;
// Made by the first `enable`. Never destroyed, since tensors may outlive main().
std::atomic<PagePool*> the_pool = nullptr;

PagePool& pool() { return *the_pool; }

bool has_usual_settings() {
  return !FLAGS_caffe2_cpu_allocator_do_zero_fill && !FLAGS_caffe2_cpu_allocator_do_junk_fill && !c10::IsNUMAEnabled();
}

// Leaves to torch's own allocator whatever the pool does not serve.
class PoolAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    try {
      return try_to_allocate(bytes);
    } catch (const std::exception&) {
      if (!pool().release_idle()) {
        throw;
      }
    }
    return try_to_allocate(bytes);
  }

  // oneDNN keeps bare pointers, and frees them through whichever allocator is current by then.
  c10::DeleterFnPtr raw_deleter() const override { return release_either; }

  void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }

 private:
  static c10::DataPtr try_to_allocate(std::size_t bytes) {
    const bool suits = bytes >= kLeastPages * page_size() && has_usual_settings();
    void* data = suits ? pool().take(bytes) : nullptr;
    if (data == nullptr) {
      return c10::GetDefaultCPUAllocator()->allocate(bytes);
    }
    c10::DataPtr owner(data, data, release, c10::Device(c10::kCPU));
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return owner;
  }

  static void release(void* data) {
    c10::profiledCPUMemoryReporter().Delete(data);
    pool().give_back(data);
  }

  static void release_either(void* data) {
    c10::profiledCPUMemoryReporter().Delete(data);
    if (!pool().give_back(data)) {
      c10::free_cpu(data);
    }
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only if memory runs out as the library loads
PoolAllocator& pool_allocator = *new PoolAllocator();

void set_in_use(bool is_in_use) {
  c10::Allocator* ours = &pool_allocator;
  c10::Allocator* torchs = c10::GetDefaultCPUAllocator();
  if (c10::GetCPUAllocator() == (is_in_use ? torchs : ours)) {
    c10::SetCPUAllocator(is_in_use ? ours : torchs);
  }
}

void make_pool() {
  const bool wants_huge_pages = c10::utils::check_env("THP_MEM_ALLOC_ENABLE").value_or(false);
  the_pool = new PagePool({wants_huge_pages, set_in_use, note_kept_bytes});
  // A child would have to copy each idle page before using it, which takes longer than a fresh one.
  const auto start_child = [] {
    pool().mutex().unlock();
    pool().release_idle();
  };
  pthread_atfork([] { pool().mutex().lock(); }, [] { pool().mutex().unlock(); }, start_child);
}

}  // namespace

void keep_memory(std::size_t budget) {
  if (the_pool == nullptr && budget > 0) {
    make_pool();
  }
  if (the_pool != nullptr) {
    pool().set_budget(budget);
  }
  current_budget = budget;
}

void empty_kept_memory() {
  if (the_pool != nullptr) {
    pool().release_idle();
  }
}

bool would_keep(std::size_t bytes) { return bytes < current_budget; }

bool can_allocate_for_torch() {
  const c10::Allocator* current = c10::GetCPUAllocator();
  return (current == &pool_allocator || current == c10::GetDefaultCPUAllocator()) && has_usual_settings();
}

}  // namespace act
