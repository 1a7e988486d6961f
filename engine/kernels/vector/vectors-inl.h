namespace ty::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#define TY_INLINE [[gnu::always_inline]] inline
#define TY_INLINE_LAMBDA __attribute__((always_inline))
#define TY_UNROLL _Pragma("GCC unroll 36")

inline constexpr hn::ScalableTag<float> floats;
inline constexpr Size lanes = hn::MaxLanes(floats);
using Floats = hn::Vec<hn::ScalableTag<float>>;

} // namespace ty::kernels::HWY_NAMESPACE
