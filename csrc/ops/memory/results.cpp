#include "ops/memory/results.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <sys/mman.h>

#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "kernels/runtime/system.h"
#include "ops/memory/kept_memory.h"
#include "ops/memory/page_pool.h"

namespace act {
namespace {

// Maps each result by itself, so that the advice ends with the tensor. A page before the data holds the size.
class HugePageAllocator final : public c10::Allocator {
 public:
  // From this size on, glibc always maps a block afresh.
  static bool suits(std::size_t bytes) { return bytes >= (32 << 20) && bytes <= PTRDIFF_MAX; }

  c10::DataPtr allocate(std::size_t bytes) override {
    const std::size_t size = page_size() + bytes + PagePool::kGuardBytes;
    void* start =
        suits(bytes) ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
      return c10::GetCPUAllocator()->allocate(bytes);
    }
    advise_huge_pages(start, size);
    *static_cast<std::size_t*>(start) = size;
    void* data = static_cast<std::byte*>(start) + page_size();
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, release, c10::Device(c10::kCPU)};
  }

  void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }

 private:
  static void release(void* data) {
    c10::profiledCPUMemoryReporter().Delete(data);
    void* start = static_cast<std::byte*>(data) - page_size();
    munmap(start, *static_cast<const std::size_t*>(start));
  }
};

// Aligns by hand, since glibc's aligned allocation misses its caches, and costs a small call more than the kernel.
class SmallAllocator final : public c10::Allocator {
 public:
  static bool suits(std::size_t bytes) { return bytes > 0 && bytes <= kLargest; }

  c10::DataPtr allocate(std::size_t bytes) override {
    auto* block = suits(bytes) ? static_cast<std::byte*>(std::malloc(bytes + c10::gAlignment)) : nullptr;
    if (block == nullptr) {
      return c10::GetCPUAllocator()->allocate(bytes);
    }
    const std::size_t padding = c10::gAlignment - (reinterpret_cast<std::uintptr_t>(block) % c10::gAlignment);
    std::byte* data = block + padding;
    data[-1] = static_cast<std::byte>(padding);
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, release, c10::Device(c10::kCPU)};
  }

  void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }

 private:
  static constexpr std::size_t kLargest = 32 << 10;

  static void release(void* data) {
    c10::profiledCPUMemoryReporter().Delete(data);
    auto* bytes = static_cast<std::byte*>(data);
    std::free(bytes - static_cast<std::size_t>(bytes[-1]));
  }
};

// Never destroyed, since storages refer to them.
// NOLINTBEGIN(bugprone-throwing-static-initialization): only if memory runs out as the library loads
HugePageAllocator& huge_page_allocator = *new HugePageAllocator();
SmallAllocator& small_allocator = *new SmallAllocator();
// NOLINTEND(bugprone-throwing-static-initialization)

bool can_step_in() { return malloc_is_glibcs() && can_allocate_for_torch(); }

}  // namespace

c10::Allocator* allocator_for(std::size_t bytes) {
  if (SmallAllocator::suits(bytes) && can_step_in()) {
    return &small_allocator;
  }
  const bool is_fresh = HugePageAllocator::suits(bytes) && !would_keep(bytes);
  return is_fresh && huge_pages_are_wanted() && can_step_in() ? &huge_page_allocator : c10::GetCPUAllocator();
}

bool huge_pages_are_wanted() {
  static const bool wanted = [] {
    const char* setting = std::getenv("TORCH_ACT_HUGE_PAGES");
    const std::string_view value = setting != nullptr && *setting != '\0' ? setting : "1";
    if (value != "0" && value != "1") {
      throw std::invalid_argument(c10::str("TORCH_ACT_HUGE_PAGES must be 0 or 1, but is '", value, "'"));
    }
    return value == "1";
  }();
  return wanted;
}

}  // namespace act
