#include "engine/quantise/bias_correction.h"

#include "engine/ops/builtin.h"
#include "engine/ops/common/window.h"

namespace ty {
namespace {

/// For each tap, the share of the windows in which it falls on the input.
std::vector<double> coverageOfTaps(const WeightedLayer& layer, const TensorType& input) {
    const NodeContext context(layer.node, *builtinOperators().find(layer.node),
                              {ValueFacts{input}, ValueFacts{{ElementType::F32, toShape(layer.weights)}}});
    const ops::WindowWalk walk(ops::windowOf(context));
    const double share = 1 / static_cast<double>(walk.outputSize());
    std::vector<double> shares(walk.kernelSize());
    for (std::int64_t output = 0; output < walk.outputSize(); ++output)
        walk.forEachTap(output, [&](std::int64_t /*input*/, std::int64_t tap) { shares[tap] += share; });
    return shares;
}

} // namespace

std::vector<double> meanInputsOf(const WeightedLayer& layer, const CalibratedRange& input) {
    if (!layer.node.is("Conv"))
        return input.featureMeans;
    const std::vector<double> shares = coverageOfTaps(layer, input.type);
    std::vector<double> means;
    for (const double mean : input.channelMeans) {
        for (const double share : shares)
            means.push_back(mean * share);
    }
    return means;
}

Tensor correctedBias(const Tensor& bias, const WeightedLayer& layer, const Tensor& weights,
                     const ops::Int8Weights& rounded, std::span<const double> meanInputs) {
    const std::int64_t channels = layer.channels();
    const std::int64_t depth = weights.size() / channels;
    const float* exact = weights.values<float>().data();
    const std::int8_t* steps = rounded.bytes.values<std::int8_t>().data();
    const float* scales = rounded.scales.values<float>().data();
    const auto errorAt = [&](std::int64_t at, std::int64_t channel) {
        return static_cast<float>(steps[at]) * scales[channel] - exact[at];
    };
    // Either order of the loops reads the weights as they are stored.
    std::vector<double> shifts(channels);
    if (layer.channelAxis == 0) {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
            const auto means = meanInputs.subspan(channel / (channels / layer.groups) * depth);
            for (std::int64_t input = 0; input < depth; ++input)
                shifts[channel] += errorAt(channel * depth + input, channel) * means[input];
        }
    } else {
        for (std::int64_t input = 0; input < depth; ++input) {
            for (std::int64_t channel = 0; channel < channels; ++channel)
                shifts[channel] += errorAt(input * channels + channel, channel) * meanInputs[input];
        }
    }
    return Tensor::generate(ElementType::F32, bias.extents(),
                            [&](std::int64_t channel) { return bias.at(channel) - shifts[channel]; });
}

} // namespace ty
