// The fused loop must give the bits of its steps one by one, and touch nothing beyond its parts.
#include "fused_test.h"

#include <array>

#include "cases.h"
#include "kernels/runtime/fused.h"

namespace act::test {
namespace {

constexpr std::size_t kPageBytes = 64 << 10;

enum class Shape : std::uint8_t { kAbsent, kNumber, kByRow, kByColumn, kWhole };

struct Operand {
  Shape shape = Shape::kAbsent;
  Type type = kFloat32;
};

class Trial {
 public:
  Trial(const Unary& unary, std::size_t rows, std::size_t columns, std::mt19937& random)
      : unary_(unary), block_{rows, columns, {}} {
    const auto pick = [&](unsigned count) { return random() % count; };
    const auto any_type = [&] { return pick(2) == 0 ? kFloat32 : static_cast<Type>(pick(kNarrowTypeCount)); };
    for (Operand& operand : operands_) {
      operand.shape = pick(2) == 0 ? Shape::kAbsent : static_cast<Shape>(1 + pick(4));
      operand.type = operand.shape >= Shape::kByColumn ? any_type() : kFloat32;
    }
    operands_[kX] = {Shape::kWhole, pick(4) == 0 ? kInt32 : any_type()};
    operands_[kResult] = {Shape::kWhole, any_type()};
    operands_[kCenter] = {pick(3) == 0 ? static_cast<Shape>(2 + pick(2)) : Shape::kAbsent};
    if (operands_[kCenter].shape != Shape::kAbsent) {
      operands_[kScale] = operands_[kShift] = operands_[kCenter];
      operands_[kSecondScale] = {};
    }
    block_.x_scale = pick(3) == 0 ? 1 : 3e-9F;
    block_.x_zero_point = pick(2) == 0 ? 0 : 1e8F;
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      place(slot, pick(2) == 0, random());
    }
    if (pick(4) == 0 && operands_[kX].type != kInt32) {
      operands_[kResult] = operands_[kX];
      block_.parts[kResult] = block_.parts[kX];
    }
  }

  bool holds() const {
    const Memory expected = one_by_one();
    run_fused(unary_, block_);
    const Type type = operands_[kResult].type;
    for (std::size_t i = 0; i < block_.rows * block_.columns; ++i) {
      const double wanted = number_at(expected.data(), type, i);
      const double got = number_at(block_.parts[kResult].data, type, i);
      if (wanted != got && !(std::isnan(wanted) && std::isnan(got))) {
        return false;
      }
    }
    return true;
  }

 private:
  void place(std::size_t slot, bool at_end, unsigned seed) {
    static const auto pages = [] {
      std::array<const GuardedPage*, kSlotCount> all{};
      std::ranges::generate(all, [] { return new GuardedPage(kPageBytes); });
      return all;
    }();
    const auto [shape, type] = operands_[slot];
    if (shape == Shape::kAbsent) {
      return;
    }
    const std::size_t rows = shape == Shape::kByRow || shape == Shape::kWhole ? block_.rows : 1;
    const std::size_t row_bytes = (shape >= Shape::kByColumn ? block_.columns : 1) * size_of(type);
    static const Memory values = random_memory(2 * kPageBytes, 1);
    std::byte* data = pages[slot]->against_guard(at_end, rows * row_bytes);
    std::memcpy(data, values.data() + (seed % (kPageBytes / 4) * 4), rows * row_bytes);
    const bool has_rows = shape == Shape::kByRow || shape == Shape::kWhole;
    block_.parts[slot] = {data, static_cast<std::ptrdiff_t>(has_rows ? row_bytes : 0),
                          shape >= Shape::kByColumn ? form_of(type) : Part::kNumber};
  }

  float at(Slot slot, std::size_t i, float if_absent) const {
    const Part& part = block_.parts[slot];
    if (part.form == Part::kAbsent) {
      return if_absent;
    }
    const std::byte* row = part.data + (static_cast<std::ptrdiff_t>(i / block_.columns) * part.row_stride);
    return static_cast<float>(
        number_at(row, operands_[slot].type, part.form == Part::kNumber ? 0 : i % block_.columns));
  }

  Memory one_by_one() const {
    std::vector<float> values(block_.rows * block_.columns);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float x =
          operands_[kX].type == kInt32 ? (at(kX, i, 0) - block_.x_zero_point) * block_.x_scale : at(kX, i, 0);
      const bool is_norm = operands_[kCenter].shape != Shape::kAbsent;
      const float moved = is_norm ? std::fma(x - at(kCenter, i, 0), at(kScale, i, 1), at(kShift, i, 0))
                                  : (x * at(kScale, i, 1) * at(kSecondScale, i, 1)) + at(kShift, i, 0);
      values[i] = moved + at(kResidual, i, 0);
    }
    run_flat(kernels_of(*unary_.function, kFloat32).forward, unary_.params, values.size(), values.data(),
             values.data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = (values[i] * at(kGate, i, 1)) + at(kAddend, i, 0);
    }
    Memory results(values.size() * sizeof(float));
    run_flat(kernels().floats[operands_[kResult].type]->narrow, {}, values.size(), results.data(), values.data());
    return results;
  }

  Unary unary_;
  FusedBlock block_;
  std::array<Operand, kSlotCount> operands_;
};

}  // namespace

void check_fused() {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto check = [&](const Unary& unary, std::size_t rows, std::size_t columns) {
    expect(Trial(unary, rows, columns, random).holds(),
           std::string("the fused loop of ") + unary.function->traits.name + " on " + std::to_string(rows) +
               " rows of " + std::to_string(columns));
  };
  for (const Unary& unary : cases()) {
    check(unary, 1, 131);
    check(unary, 3, 49);
  }
  const Unary hardswish{find_function("hardswish"), {}};
  for (std::size_t columns = 1; columns < 135; ++columns) {
    check(hardswish, 1 + (random() % 4), columns);
    check(hardswish, 1 + (random() % (2400 / columns)), columns);
  }
  for (const std::size_t columns : {255, 256, 511, 513, 1024, 1100}) {
    check(hardswish, 5, columns);
  }
}

}  // namespace act::test
