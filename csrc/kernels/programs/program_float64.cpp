#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "kernels/programs/program.h"
#include "kernels/runtime/isa.h"

namespace act {
namespace {

using Values = std::span<double>;

// Calls `visit` with a zero of the integer type.
template <class Visit>
auto with_code_type(Type type, Visit visit) {
  switch (type) {
    case kUInt8:
      return visit(std::uint8_t{});
    case kInt8:
      return visit(std::int8_t{});
    case kInt16:
      return visit(std::int16_t{});
    default:
      return visit(std::int32_t{});
  }
}

void decode(const Encoding& encoding, const std::byte* data, Values values) {
  if (is_float(encoding.type)) {
    std::array<float, kProgramBlock> floats;
    run_flat(kernels().floats[encoding.type]->widen, {}, values.size(), floats.data(), data);
    std::copy_n(floats.begin(), values.size(), values.begin());
    return;
  }
  with_code_type(encoding.type, [&]<class T>(T) {
    const auto* codes = reinterpret_cast<const T*>(data);
    std::transform(codes, codes + values.size(), values.begin(),
                   [e = encoding](double code) { return (code - e.zero_point) * e.scale; });
  });
}

void encode(const Encoding& encoding, Values values, std::byte* data) {
  if (is_float(encoding.type)) {
    std::array<float, kProgramBlock> floats;
    std::transform(values.begin(), values.end(), floats.begin(),
                   [](double value) { return static_cast<float>(value); });
    run_flat(kernels().floats[encoding.type]->narrow, {}, values.size(), data, floats.data());
    return;
  }
  with_code_type(encoding.type, [&]<class T>(T) {
    std::transform(values.begin(), values.end(), reinterpret_cast<T*>(data), [e = encoding](double value) {
      constexpr double kRoundingShift = 0x1.8p52;
      const double steps = std::isnan(value) ? 0 : value / e.scale + kRoundingShift - kRoundingShift;
      return static_cast<T>(std::min<double>(std::max<double>(steps + e.zero_point, e.range.min), e.range.max));
    });
  });
}

}  // namespace

CodeRange range_of(Type type) {
  return with_code_type(
      type, []<class T>(T) { return CodeRange{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}; });
}

void run_in_float64(const Program& program, const Block& block) {
  const std::size_t count = block.columns;
  std::array<std::array<double, kProgramBlock>, 3> buffers;
  const Values value(buffers[0].data(), count);
  const Values other(buffers[1].data(), count);
  const Values condition(buffers[2].data(), count);
  const auto read = [&](std::size_t stream, Values values) {
    decode(program.encodings[stream], block.streams[stream].data, values);
  };

  read(1, value);
  for (const Step& step : program.steps) {
    const Params params = step.params();
    switch (step.kind) {
      case Step::kFunction:
        std::transform(value.begin(), value.end(), value.begin(),
                       [&](double x) { return step.function->exact(x, params); });
        break;
      case Step::kBinary:
        step.sources[1].kind == Source::kNumber ? std::fill(other.begin(), other.end(), params.first)
                                                : read(step.sources[1].index, other);
        step.binary->exact(value.data(), other.data(), count);
        break;
      case Step::kWhere:
        read(step.sources[1].index, condition);
        read(step.sources[2].index, other);
        for (std::size_t i = 0; i < count; ++i) {
          value[i] = condition[i] != 0 ? value[i] : other[i];
        }
        break;
      case Step::kSum:
        read(step.sources[1].index, other);
        for (std::size_t i = 0; i < count; ++i) {
          value[i] += params.first * (other[i] - params.second);
        }
        break;
      case Step::kNormalize:
      case Step::kRound:
        throw std::logic_error("a chain has no such step");
    }
  }
  encode(program.output(), value, block.streams[0].data);
}

}  // namespace act
