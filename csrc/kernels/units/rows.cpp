// Softmax and the norms of a row. See Note [One binary, many instruction sets].
#include "kernels/activations/norms.h"
#include "kernels/activations/softmax.h"
#include "kernels/units/along_rows.h"
#include "kernels/units/down_columns.h"

namespace act::ACT_ISA {
namespace {

template <class F, class Out, class In = Out>
constexpr RowKernel kKernel = {F::kName,
                               {along_rows<F, Out, In>, down_columns<F, Out, In>},
                               F::kKeepsTerms && !std::is_same_v<Out, float> ? kKeptTerms + 1 : SIZE_MAX};

template <class T, class = decltype(Softmaxes<T>() + Norms())>
struct Table;

template <class T, class... F>
struct Table<T, List<F...>> {
  static constexpr RowKernel kAll[] = {kKernel<F, T>...};
};

}  // namespace

extern constinit const RowKernels kRowKernels = {
    .count = sizeof Table<float>::kAll / sizeof(RowKernel),
    .floats = {Table<float>::kAll, Table<Float16>::kAll, Table<BFloat16>::kAll},
    .softmax_of_codes = {kKernel<SoftmaxOfCodes, std::uint8_t>, kKernel<SoftmaxOfCodes, std::uint8_t, std::int8_t>},
};

}  // namespace act::ACT_ISA
