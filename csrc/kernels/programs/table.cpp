#include "kernels/programs/table.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>

#include "kernels/runtime/isa.h"
#include "kernels/runtime/patch.h"

namespace act {
namespace {

template <class Index>
void fill(std::byte* entries, Type output, const std::function<void(const Block&)>& compute) {
  std::array<Index, 256> codes;
  for (std::size_t first = 0; first <= std::numeric_limits<Index>::max(); first += codes.size()) {
    std::iota(codes.begin(), codes.end(), static_cast<Index>(first));
    run_flat([&](const Block& block, Params) { compute(block); }, {}, codes.size(), entries + (first * size_of(output)),
             codes.data());
  }
}

constexpr std::size_t kByteCodes = 256;

// Each code in the table after that of the code before it.
void look_up_across(std::uint8_t* out, const std::uint8_t* in, std::size_t count, const std::uint8_t* entries) {
  // Loads are what limits the loop, so one fetches a word of codes. The machine is little-endian.
  std::uint32_t word = 0;
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i + sizeof word <= count; i += sizeof word) {
    std::memcpy(&word, in + i, sizeof word);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < sizeof word; ++k) {
      const std::uint8_t* table = entries + ((i + k) * kByteCodes);
      out[i + k] = table[static_cast<std::uint8_t>(word >> (8 * k))];
    }
  }
  for (; i < count; ++i) {
    out[i] = entries[(i * kByteCodes) + in[i]];
  }
}

// The same for many positions. Tiles are transposed and back, so that each channel gets a vector lookup.
void look_up_transposed(std::uint8_t* out, const std::uint8_t* in, std::int64_t positions, std::int64_t channels,
                        const std::uint8_t* entries) {
  constexpr std::int64_t kTileChannels = 64;
  constexpr std::int64_t kTilePositions = 256;
  alignas(64) std::byte planes[kTileChannels][kTilePositions];
  const Patch tile{planes[0], 1, kTilePositions};
  const auto look_up = kernels().tables->lookup[0][0];
  for (std::int64_t position = 0; position < positions; position += kTilePositions) {
    const std::int64_t rows = std::min(kTilePositions, positions - position);
    for (std::int64_t channel = 0; channel < channels; channel += kTileChannels) {
      const std::int64_t columns = std::min(kTileChannels, channels - channel);
      const auto part_of = [&](const std::uint8_t* codes) {
        auto* start = const_cast<std::uint8_t*>(codes) + (position * channels) + channel;
        return Patch{reinterpret_cast<std::byte*>(start), channels, 1};
      };
      copy_patch(1, tile, part_of(in), rows, columns);
      for (std::int64_t k = 0; k < columns; ++k) {
        run_flat(look_up, entries + ((channel + k) * kByteCodes), rows, planes[k], planes[k]);
      }
      copy_patch(1, part_of(out), tile, rows, columns);
    }
  }
}

}  // namespace

bool Table::can_hold(const Binding& binding) {
  return binding.encodings.size() == 2 && !is_float(binding.of_tensor().type) && binding.of_tensor().type != kInt32;
}

Table::Table(Type input, Type output, const std::function<void(const Block&)>& compute)
    : input_(input), output_(output), entries_(entry_count(input) * size_of(output)) {
  (size_of(input) == 2 ? fill<std::uint16_t> : fill<std::uint8_t>)(entries_.data(), output, compute);
  if (output_ != input_ || is_float(input_)) {
    return;
  }
  if (input_ == kInt16) {
    clamp_ = as_clamp<std::int16_t>();
  } else {
    clamp_ = input_ == kInt8 ? as_clamp<std::int8_t>() : as_clamp<std::uint8_t>();
  }
}

template <class T>
std::optional<CodeRange> Table::as_clamp() const {
  const auto entry = [&](std::int32_t code) -> std::int32_t {
    return reinterpret_cast<const T*>(entries_.data())[static_cast<std::make_unsigned_t<T>>(code)];
  };
  const CodeRange all = range_of(input_);
  const CodeRange kept{entry(all.min), entry(all.max)};
  for (std::int32_t code = all.min; code <= all.max; ++code) {
    if (entry(code) != std::min(std::max(code, kept.min), kept.max)) {
      return std::nullopt;
    }
  }
  return kept;
}

void Table::apply(const Block& block) const {
  if (clamp_) {
    kernels().tables->clamp[input_ - kUInt8](block, *clamp_);
  } else {
    kernels().tables->lookup[size_of(input_) / 2][size_of(output_) / 2](block, entries_.data());
  }
}

Cost Table::cost() const { return clamp_ || size_of(input_) + size_of(output_) == 2 ? Cost::kBytes : Cost::kModerate; }

void ChannelTables::apply(std::uint8_t* out, const std::uint8_t* in, std::size_t first, std::size_t end) const {
  constexpr std::size_t kLeastTransposed = 16;
  const auto look_up = kernels().tables->lookup[0][0];
  // A stretch is the channels of one position, or else one plane.
  const std::size_t stretch = plane == 1 ? channels : plane;
  std::size_t channel = first / plane % channels;
  for (std::size_t left = stretch - (first % stretch); first < end; left = stretch) {
    std::size_t count = std::min(left, end - first);
    const std::uint8_t* table = entries + (channel * kByteCodes);
    if (plane > 1) {
      run_flat(look_up, table, count, out + first, in + first);
    } else if (channel == 0 && channels >= kLeastTransposed && end - first >= kLeastTransposed * channels) {
      const std::size_t positions = (end - first) / channels;
      look_up_transposed(out + first, in + first, static_cast<std::int64_t>(positions),
                         static_cast<std::int64_t>(channels), entries);
      count = positions * channels;
    } else {
      look_up_across(out + first, in + first, count, table);
    }
    channel = plane > 1 ? (channel + 1) % channels : 0;
    first += count;
  }
}

void look_up_from_offsets(const Block& block, const std::uint8_t* entries) {
  // A copy, since a store of a byte could change the original for all the compiler knows.
  const std::size_t count = block.columns;
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto start = [&](std::size_t k) {
      return block.streams[k].data + (static_cast<std::ptrdiff_t>(row) * block.streams[k].row_stride);
    };
    auto* results = reinterpret_cast<std::uint8_t*>(start(0));
    const auto* codes = reinterpret_cast<const std::uint8_t*>(start(1));
    const auto* offsets = reinterpret_cast<const std::uint32_t*>(start(2));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) {
      results[i] = entries[offsets[i] + codes[i]];
    }
  }
}

}  // namespace act
