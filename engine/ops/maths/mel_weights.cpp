#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// The triangular filters of a MelWeightMatrix. ONNX puts their corners on whole bins of the spectrum.
class MelFilters {
public:
    /// Throws Error unless every filter lies within the spectrum.
    explicit MelFilters(const NodeContext& context)
        : count_(checkedSize(static_cast<double>(integerAt(context, 0)))),
          length_(checkedSize(static_cast<double>(integerAt(context, 1)))),
          rate_(static_cast<double>(integerAt(context, 2))),
          lowest_(melOf(numberAt(context, 3))),
          highest_(melOf(numberAt(context, 4))) {
        const bool fits = rate_ > 0 && lowest_ >= 0 && lowest_ <= highest_ &&
                          binOf(highest_) < static_cast<double>(binCount());
        if (!fits)
            fail("the band from {} to {} Hz is not within the spectrum at a sample rate of {}",
                 numberAt(context, 3), numberAt(context, 4), rate_);
    }

    std::int64_t count() const { return count_; }
    std::int64_t binCount() const { return length_ / 2 + 1; }

    /// Calls `take(bin, weight)` for the bins under one filter.
    template <class Take>
    void forEachWeight(std::int64_t filter, const Take& take) const {
        const std::int64_t left = corner(filter);
        const std::int64_t peak = corner(filter + 1);
        const std::int64_t right = corner(filter + 2);
        take(peak, 1);
        for (std::int64_t bin = left + 1; bin < right; ++bin) {
            const std::int64_t foot = bin <= peak ? left : right;
            take(bin, static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
        }
    }

private:
    static constexpr double melsPerDecade = 2595;
    static constexpr double breakHertz = 700;

    static double melOf(double hertz) { return melsPerDecade * std::log10(1 + hertz / breakHertz); }

    double binOf(double mel) const {
        const double hertz = breakHertz * (std::pow(10, mel / melsPerDecade) - 1);
        return std::floor(static_cast<double>(length_ + 1) * hertz / rate_);
    }

    /// The band is divided by the number of corners, so the last corner falls short of its upper edge.
    std::int64_t corner(std::int64_t index) const {
        const double step = (highest_ - lowest_) / static_cast<double>(count_ + 2);
        return std::min(static_cast<std::int64_t>(binOf(lowest_ + step * static_cast<double>(index))),
                        binCount() - 1);
    }

    std::int64_t count_;
    std::int64_t length_;
    double rate_;
    double lowest_;
    double highest_;
};

Types inferMelWeights(const NodeContext& context) {
    const MelFilters filters(context);
    return {{elementNamedBy(context, "output_datatype"), {filters.binCount(), filters.count()}}};
}

Kernel melWeightsKernel(const NodeContext& context) {
    return [filters = MelFilters(context), type = context.outputTypes()[0]](const KernelBuffers& buffers) {
        std::fill_n(buffers.outputs[0], bytesOf(type), std::byte{0});
        for (std::int64_t filter = 0; filter < filters.count(); ++filter) {
            filters.forEachWeight(filter, [&](std::int64_t bin, double weight) {
                storeElement(type.element, buffers.outputs[0], bin * filters.count() + filter, weight);
            });
        }
    };
}

} // namespace

void addMelWeights(Registry& registry) {
    const auto hertz = [](double value) { return Tensor::fromValues(ElementType::F32, {}, {value}); };
    AttributeSpec type = elementAttribute(
        "output_datatype", "Type", [](ElementType element) { return isFloat(element) || isInteger(element); },
        "The type of the result.");
    type.fallback = std::exchange(type.initial, std::nullopt);

    registry.add({
        .type = "MelWeightMatrix",
        .title = "Mel filters",
        .namePrefix = "mel",
        .category = Category::Signal,
        .aliases = {"melscale_fbanks"},
        .help = "The matrix that turns a one-sided spectrum into bands on the mel scale: bins × bands.",
        .inputs = {settingPort("bands", integerScalar(40)),
                   settingPort("transform length", integerScalar(400)),
                   settingPort("sample rate", integerScalar(16000)), settingPort("lowest Hz", hertz(0)),
                   settingPort("highest Hz", hertz(8000))},
        .attributes = {type},
        .takes = {.halves = true},
        .infer = inferMelWeights,
        .kernel = melWeightsKernel,
    });
}

} // namespace ty::ops
