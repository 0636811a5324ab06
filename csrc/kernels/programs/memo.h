#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace act {

// Keeps the first few values that are made. It takes no lock, so any thread may use it, and so may a forked child.
template <class Value>
class Memo {
 public:
  Memo() = default;
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo() {
    for (const Entry* entry = latest_; entry != nullptr;) {
      delete std::exchange(entry, entry->next);
    }
  }

  // `spare` holds the value if there is no more room here.
  const Value& get(std::u16string_view key, std::unique_ptr<const Value>& spare, const auto& make) const {
    std::size_t count = 0;
    for (const Entry* entry = latest_; entry != nullptr; entry = entry->next, ++count) {
      if (entry->key == key) {
        return *entry->value;
      }
    }
    spare = make();
    if (count >= kMostKept) {
      return *spare;
    }
    auto* entry = new Entry{std::u16string(key), std::move(spare), latest_};
    while (!latest_.compare_exchange_weak(entry->next, entry)) {
    }
    return *entry->value;
  }

 private:
  static constexpr std::size_t kMostKept = 64;

  struct Entry {
    std::u16string key;
    std::unique_ptr<const Value> value;
    const Entry* next;
  };

  mutable std::atomic<const Entry*> latest_ = nullptr;
};

}  // namespace act
