#include "kernels/programs/table_cache.h"

#include <pthread.h>

#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "kernels/programs/exact.h"
#include "kernels/runtime/isa.h"

namespace act {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
// Stands for an entry's bookkeeping, generously, so that their number is bounded too.
constexpr std::size_t kBytesPerEntry = 2048;

template <class... Fields>
void append(std::string& key, const Fields&... fields) {
  (key.append(reinterpret_cast<const char*>(&fields), sizeof(Fields)), ...);
}

class Cache {
 public:
  Cache() {
    // A child must not inherit a lock that another thread held.
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] { instance().mutex_.unlock(); });
  }

  // Never destroyed, since other threads may outlive main().
  static Cache& instance() {
    static Cache& cache = *new Cache();
    return cache;
  }

  std::shared_ptr<const Table> get(const std::string& key, Type input, Type output, std::size_t count,
                                   const auto& compute) {
    {
      const std::scoped_lock lock(mutex_);
      Entry& entry = touch(key);
      entry.demand += count;
      if (entry.table || entry.demand < Table::entry_count(input)) {
        return entry.table;
      }
    }
    // Built without the lock, so that other programs do not wait for it.
    auto table = std::make_shared<const Table>(input, output, compute);
    const std::scoped_lock lock(mutex_);
    ++stats_.builds;
    if (Entry& entry = touch(key); !entry.table) {
      entry.table = table;
      grow(table->size_in_bytes());
    }
    return table;
  }

  TableCacheStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Table> table = nullptr;
    std::size_t demand = 0;
  };

  Entry& touch(const std::string& key) {
    if (const auto found = index_.find(key); found != index_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
    } else {
      // Joins the list only once nothing more can throw.
      std::list<Entry> added{Entry{key}};
      index_.emplace(added.front().key, added.begin());
      recent_.splice(recent_.begin(), added);
      grow(kBytesPerEntry);
    }
    return recent_.front();
  }

  void grow(std::size_t bytes) {
    for (stats_.bytes += bytes; stats_.bytes > kMaxBytes; recent_.pop_back()) {
      const Entry& oldest = recent_.back();
      stats_.bytes -= kBytesPerEntry + (oldest.table ? oldest.table->size_in_bytes() : 0);
      index_.erase(oldest.key);
    }
  }

  std::mutex mutex_;
  std::list<Entry> recent_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
  TableCacheStats stats_{};
};

}  // namespace

std::shared_ptr<const Table> table_for(std::string_view text, const Binding& binding, std::size_t count) {
  std::string key;
  key.reserve(128);
  for (const Encoding& encoding : binding.encodings) {
    append(key, encoding.type, encoding.scale, encoding.zero_point, encoding.range);
  }
  for (const double number : binding.numbers) {
    append(key, number);
  }
  return Cache::instance().get(key.append(text), binding.of_tensor().type, binding.of_result().type, count,
                               [&](const Block& block) { evaluate_exactly(binding, block); });
}

std::shared_ptr<const Table> table_for(const Unary& unary, Type type, std::size_t count) {
  // Fewer would not repay fetching the table into the cache.
  constexpr std::size_t kLeastCount = 32768;
  const bool is_smooth = unary.function->traits.cost >= Cost::kModerate;
  if (count < kLeastCount || !is_smooth || !kernels().floats[type]->prefers_tables) {
    return nullptr;
  }
  // It holds the kernel's own results, since small tensors get those. No type is kUnserved, so no other key starts so.
  std::string key;
  append(key, kUnserved, type, unary.function, unary.params, active_isa().name);
  return Cache::instance().get(key, type, type, count, [&](const Block& block) { evaluate(unary, type, block); });
}

TableCacheStats table_cache_stats() { return Cache::instance().stats(); }

}  // namespace act
