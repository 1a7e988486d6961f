#include "engine/backends/cpu/onednn/nan_propagation.h"

#include "engine/backends/cpu/onednn/team_stream.h"
#include "engine/core/os/thread_team.h"
#include "engine/ir/portable_kernel.h"

#include <cmath>

namespace ty::cpu::onednn {
namespace {

constexpr float largestFloat = std::numeric_limits<float>::max();

bool poolsMaximum(const NodeContext& node) { return node.traits().pool == PoolKind::Maximum; }

void reorderNow(const Desc& fromDesc, const std::byte* from, const Desc& toDesc, std::byte* to) {
    dnnl::memory source(fromDesc, cpuEngine(), const_cast<std::byte*>(from)); // oneDNN has no const memory.
    dnnl::memory target(toDesc, cpuEngine(), to);
    dnnl::reorder(source, target).execute(teamStream(), source, target);
}

/// Holds its own copy of the node, since a step outlives the graph.
class Recomputation {
public:
    Recomputation(const NodeContext& node, Desc input, Desc result)
        : node_(node.node()),
          definition_(&node.definition()),
          inputs_(node_.inputs.size()),
          input_(std::move(input)),
          result_(std::move(result)),
          inputCount_(input_.get_size() / sizeof(float)),
          checkedResultCount_(poolsMaximum(node) ? result_.get_size() / sizeof(float) : 0) {
        inputs_[0] = {node.type(0)};
        for (int port = 1; port < node_.inputCount(); ++port) {
            if (const Tensor* setting = node.constant(port))
                inputs_[port] = {setting->type(), *setting};
        }
    }

    void operator()(const KernelBuffers& buffers) const {
        const int threads = teamSize();
        // Masks and padding hold −∞ on purpose, so −∞ alone does not force a recomputation. It goes wrong
        // only in a max pool whose whole window is −∞, which gives the lowest finite number.
        if (kernels::areAllWithin({buffers.in<float>(0), inputCount_}, {.high = largestFloat}, threads) &&
            kernels::areAllWithin({buffers.out<float>(), checkedResultCount_},
                                  {.low = std::nextafter(-largestFloat, 0.0F)}, threads))
            return;
        std::vector<std::optional<ValueFacts>> inputs = inputs_;
        const TensorType type = inputs[0].value_or(ValueFacts()).type;
        inputs[0] = {type, Tensor(type, [&](std::byte* data) {
                         reorderNow(input_, buffers.inputs[0], rowMajor(input_.get_dims()), data);
                     })};
        const Tensor exact = evaluate({node_, *definition_, std::move(inputs)}).front();
        reorderNow(rowMajor(result_.get_dims()), exact.bytes().data(), result_, buffers.outputs[0]);
    }

private:
    Node node_;
    const Operator* definition_;
    std::vector<std::optional<ValueFacts>> inputs_;
    Desc input_;
    Desc result_;
    std::size_t inputCount_;
    std::size_t checkedResultCount_;
};

} // namespace

bool dropsNan(const Eltwise& function) {
    using enum dnnl::algorithm;
    // Each starts with a maximum or a minimum, and does not multiply by its input afterwards.
    constexpr std::array droppers{eltwise_clip_v2, eltwise_elu, eltwise_logistic, eltwise_hardsigmoid};
    return std::ranges::count(droppers, function.algorithm) > 0 ||
           (function.algorithm == eltwise_relu && function.alpha == 0);
}

bool primitiveDropsNan(const NodeContext& node) {
    if (node.node().backwardOf || node.element() != ElementType::F32)
        return false;
    const std::optional<Eltwise> function = eltwiseOf(node);
    return function ? dropsNan(*function) : poolsMaximum(node) || node.traits().isSoftmax;
}

FixUp recomputingIfNotFinite(const NodeContext& node, const Desc& input, const Desc& result) {
    return Recomputation(node, input, result);
}

} // namespace ty::cpu::onednn
