#include "engine/train/class_scores.h"

#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "engine/passes/autodiff/training.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// At a temperature of 1, a confident model's few doubtful samples would decide a divergence alone.
constexpr double softening = 3;

/// Returns the node that produces the value, skipping a bias and other nodes that keep the class axis.
const Node& lastLayerOf(const Graph& graph, Value value) {
    constexpr std::array passThroughOps{
        "Add", "Identity", "Cast", "Dropout", "QuantizeLinear", "DequantizeLinear", "Resize"};
    const Node* node = &graph.node(value.node);
    while (std::ranges::count(passThroughOps, node->op) > 0 && !node->wires().empty())
        node = &graph.node(node->wires().front().node);
    return *node;
}

/// The axes that are longer than 1, apart from the batch.
std::vector<int> possibleClassAxes(const Extents& extents, std::int64_t batch) {
    std::vector<int> axes;
    for (int axis = extents.size() > 1 || batch > 1 ? 1 : 0; axis < std::ssize(extents); ++axis) {
        if (extents[axis] > 1)
            axes.push_back(axis);
    }
    return axes;
}

std::vector<double> logProbabilitiesOf(const Tensor& scores, const ops::AxisSplit& split, std::int64_t line,
                                       bool areProbabilities) {
    constexpr double leastProbability = 1e-12;
    std::vector<double> logs(split.length);
    for (std::int64_t place = 0; place < split.length; ++place) {
        const double score = scores.at(split.offset(line, place));
        logs[place] = (areProbabilities ? std::log(std::max(score, leastProbability)) : score) / softening;
    }
    const double top = std::ranges::max(logs);
    double total = 0;
    for (const double value : logs)
        total += std::exp(value - top);
    for (const double shift = top + std::log(total); double& value : logs)
        value -= shift;
    return logs;
}

} // namespace

ClassScores::ClassScores(const Graph& graph, NodeId output) {
    const Value* scores = graph.contains(output) ? graph.node(output).wire(0) : nullptr;
    if (!scores)
        return;
    const Node& layer = lastLayerOf(graph, *scores);
    isSigmoid_ = layer.is("Sigmoid");
    isSoftmax_ = layer.is("Softmax");
    const Traits& traits = builtinOperators().traitsOf(layer);
    if (traits.multipliesFloats() && traits.isConvolution())
        axis_ = 1;
    else if (traits.multipliesFloats())
        axis_ = -1;
    else
        axis_ = softmaxAxisOf(graph, builtinOperators(), {layer.id, 0});
}

std::optional<int> ClassScores::classAxisOf(const Tensor& scores, std::int64_t batch) const {
    std::vector<int> axes = possibleClassAxes(scores.extents(), batch);
    if (axes.size() > 1 && axis_)
        axes = {ops::resolveAxis(*axis_, scores.type().rank())};
    return axes.size() == 1 && scores.extents()[axes[0]] > 1 ? std::optional(axes[0]) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> ClassScores::topClassesOf(const Tensor& scores,
                                                                   std::int64_t batch) const {
    if (!isNumber(scores.element()) || scores.size() == 0)
        return std::nullopt;
    std::vector<std::int64_t> classes;
    if (!isFloat(scores.element()) ||
        (isSigmoid_ && possibleClassAxes(scores.extents(), batch).size() != 1)) {
        for (std::int64_t at = 0; at < scores.size(); ++at)
            classes.push_back(std::isnan(scores.at(at)) ? -1 : std::llround(scores.at(at)));
        return classes;
    }
    const std::optional<int> axis = classAxisOf(scores, batch);
    if (!axis)
        return std::nullopt;
    const ops::AxisSplit split = ops::splitAtAxis(scores.extents(), *axis);
    for (std::int64_t line = 0; line < split.lineCount(); ++line) {
        const auto scoreAt = [&](std::int64_t place) { return scores.at(split.offset(line, place)); };
        const std::int64_t top =
            std::ranges::max(std::views::iota(std::int64_t{0}, split.length), {}, scoreAt);
        classes.push_back(std::isnan(scoreAt(top)) ? -1 : top);
    }
    return classes;
}

std::optional<double> ClassScores::divergence(const Tensor& before, const Tensor& after,
                                              std::int64_t batch) const {
    const std::optional<int> axis = classAxisOf(before, batch);
    if (!axis || isSigmoid_ || !isFloat(before.element()) || before.size() == 0)
        return std::nullopt;
    const ops::AxisSplit split = ops::splitAtAxis(before.extents(), *axis);
    double total = 0;
    for (std::int64_t line = 0; line < split.lineCount(); ++line) {
        const std::vector<double> was = logProbabilitiesOf(before, split, line, isSoftmax_);
        const std::vector<double> is = logProbabilitiesOf(after, split, line, isSoftmax_);
        for (std::size_t place = 0; place < was.size(); ++place)
            total += std::isinf(was[place]) ? 0 : std::exp(was[place]) * (was[place] - is[place]);
    }
    return softening * softening * total / static_cast<double>(split.lineCount());
}

} // namespace ty
