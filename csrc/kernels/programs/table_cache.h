// Keeps the tables of recent programs. It is safe across threads and forks, and holds 16 MB at most.
#pragma once

#include <memory>

#include "kernels/programs/table.h"

namespace act {

// For the program with this text: the table to apply to `count` elements, or null if evaluating them one by one is
// cheaper. A table is built once its program has been asked for as many elements as the table has entries, so no
// sequence of calls does more than twice the least work.
std::shared_ptr<const Table> table_for(std::string_view text, const Binding& binding, std::size_t count);

// The same for a function of floats, which has a table only where that beats its kernel.
std::shared_ptr<const Table> table_for(const Unary& unary, Type type, std::size_t count);

struct TableCacheStats {
  std::size_t bytes;
  std::size_t builds;
};

TableCacheStats table_cache_stats();

}  // namespace act
