#include "engine/backends/cpu/native/matrix_products.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/depthwise.h"
#include "engine/kernels/patch_convolution.h"
#include "engine/kernels/thin_convolution.h"
#include "engine/kernels/winograd.h"
#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

using kernels::PictureWindow;

constexpr Size mostThinTaps = 27;
constexpr Size mostPatchChannels = 4;

std::optional<PictureWindow> pictureWindowOf(const NodeContext& node) {
    const ops::Window axes = ops::windowOf(node);
    if (axes.size() != 2 || axes[0].dilation != 1 || axes[1].dilation != 1)
        return std::nullopt;
    const auto slidingAxisOf = [](const ops::WindowAxis& axis) {
        return kernels::SlidingAxis{axis.input.size(), axis.output.size(), axis.kernel, axis.stride,
                                    axis.padBegin};
    };
    return PictureWindow{node.extents(0)[0], node.extents(0)[1], slidingAxisOf(axes[0]),
                         slidingAxisOf(axes[1])};
}

bool isPointwise(const NodeContext& node) {
    return node.integer("group") == 1 &&
           std::ranges::all_of(ops::windowOf(node), [](const ops::WindowAxis& axis) {
               return axis.kernel == 1 && axis.stride == 1 && axis.input == axis.output;
           });
}

ops::Matrix pointwiseWeights(const NodeContext& node) {
    return ops::Matrix::rowMajor(node.extents(1)[0], node.extents(1)[1]).transposed();
}

kernels::Processor processorOf(const NativeStep& step, const NodeContext& node) {
    return step.processorFor(node.definition().flops(node),
                             elementCount(node.extents(0)) + elementCount(node.outputExtents()));
}

/// The post-ops for the nodes after the convolution. Empty unless an epilogue can compute all of them.
std::optional<std::vector<NodePostOp>> epiloguePostOps(Chain chain) {
    std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    return postOps && EpilogueDraft::fits(*postOps, true) ? postOps : std::nullopt;
}

template <class Kernel>
Address readFilters(NativeStep& step, const NodeContext& node, const Kernel& kernel,
                    const std::string& recipe) {
    return step.readPacked(*node.constant(1), recipe, kernel.packedSize(),
                           [&](const float* from, float* to) { kernel.pack(from, to); });
}

/// Adds the step for a kernel that computes a single convolution, such as the Winograd or patch kernel.
template <class Kernel>
void addConvolutionStep(NativeStep& step, Chain chain, const std::vector<NodePostOp>& postOps,
                        const Kernel& kernel, const Address& input, const std::string& recipe) {
    const Address packed = readFilters(step, chain.front(), kernel, recipe);
    EpilogueDraft draft(postOps, true, step.read(chain.front(), 2), step);
    step.writeResult(chain.back(), channelsLastLayout(chain.back().outputExtents()));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), packed.in(buffers), buffers.out<float>(), draft.in(buffers), scratch);
    });
}

bool lowerWinograd(Chain chain, const PictureWindow& window, const std::vector<NodePostOp>& postOps,
                   const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const Size filters = node.extents(1)[0];
    const std::optional<Size> side = kernels::WinogradConvolution::bestSide(window, filters);
    if (!side)
        return false;
    const std::string name = std::format("winograd_{0}x{0}", *side);
    NativeStep step(tools, "convolution", name);
    const Address input = step.read(node, 0, channelsLastLayout(node.extents(0)));
    addConvolutionStep(step, chain, postOps,
                       kernels::WinogradConvolution(processorOf(step, node), window, filters, *side), input,
                       name);
    return true;
}

bool lowerPatches(Chain chain, const PictureWindow& window, const std::vector<NodePostOp>& postOps,
                  const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const Slot slot = tools.builder.inputInCurrentLayout(node.node(), 0);
    const std::optional<Extents> strides = stridesOf(slot);
    if (!strides || window.channels > mostPatchChannels)
        return false;
    NativeStep step(tools, "convolution", "patches");
    const kernels::PatchConvolution kernel(processorOf(step, node), window, node.extents(1)[0],
                                           {(*strides)[0], (*strides)[1], (*strides)[2], (*strides)[3]});
    addConvolutionStep(step, chain, postOps, kernel, step.read(slot), "patches");
    return true;
}

/// `expansion` is the preceding 1×1 convolution with its post-ops. It may be empty.
bool lowerDepthwise(Chain expansion, Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const std::optional<PictureWindow> window = pictureWindowOf(node);
    const auto postOps = epiloguePostOps(chain);
    const auto earlierPostOps = expansion.empty() ? std::vector<NodePostOp>() : epiloguePostOps(expansion);
    if (!window || !postOps || !earlierPostOps || !node.constant(1) ||
        node.integer("group") != window->channels || node.extents(1)[0] != window->channels ||
        !kernels::DepthwiseConvolution::suits(*window))
        return false;

    const NodeContext& head = expansion.empty() ? node : expansion.front();
    NativeStep step(tools, "convolution", expansion.empty() ? "depthwise" : "expand_depthwise");
    const RowsAddress input = step.readRows(head, 1);
    std::optional<kernels::PackedShape> shape;
    Address earlierPacked;
    EpilogueDraft earlierDraft;
    if (!expansion.empty()) {
        const ops::Matrix weights = pointwiseWeights(head);
        earlierPacked = readPackedMatrix(step, *head.constant(1), weights,
                                         shape.emplace(tools.table, weights.rows, weights.columns));
        earlierDraft = {*earlierPostOps, true, step.read(head, 2), step};
    }
    const kernels::DepthwiseConvolution kernel(processorOf(step, head), *window, shape);
    const Address packed = readFilters(step, node, kernel, "depthwise");
    EpilogueDraft draft(*postOps, true, step.read(node, 2), step);
    step.writeResult(chain.back(), channelsLastLayout(node.outputExtents()));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), {earlierPacked.in(buffers), earlierDraft.in(buffers)},
               {packed.in(buffers), draft.in(buffers)}, buffers.out<float>(), scratch);
    });
    return true;
}

} // namespace

bool lowerConvolution(Chain chain, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    if (!head.constant(1))
        return false;
    const auto second = std::find_if(chain.begin() + 1, chain.end(),
                                     [](const NodeContext& node) { return node.node().is("Conv"); });
    if (second != chain.end())
        return tools.uses(Optimisation::Tiles) && isPointwise(head) &&
               lowerDepthwise({chain.begin(), second}, {second, chain.end()}, tools);
    if (!tools.mayFuse(chain))
        return false;
    const bool usesKernels = tools.uses(Optimisation::Kernels);
    if (isPointwise(head))
        return usesKernels && addProductStep(chain, pointwiseWeights(head), tools);
    if (head.integer("group") != 1)
        return usesKernels && lowerDepthwise({}, chain, tools);
    const std::optional<PictureWindow> window = pictureWindowOf(head);
    const auto postOps = epiloguePostOps(chain);
    return window && postOps &&
           ((usesKernels && lowerPatches(chain, *window, *postOps, tools)) ||
            (tools.uses(Optimisation::Winograd) && lowerWinograd(chain, *window, *postOps, tools)));
}

bool lowerThinFilterGradient(const NodeContext& context, const NativeTools& tools) {
    PlanBuilder& builder = tools.builder;
    const Node& node = context.node();
    const std::vector<int>& ports = node.backwardOf->ports;
    const NodeContext forward = context.forward();
    const Extents weights = forward.extents(1);
    const std::optional<PictureWindow> window = pictureWindowOf(forward);
    if (!window || (ports != std::vector{1} && ports != std::vector{1, 2}) || forward.integer("group") != 1 ||
        weights[0] % kernels::ThinFilterGradient::lanes != 0 ||
        elementCount(weights) / weights[0] > mostThinTaps)
        return false;
    const kernels::ThinFilterGradient kernel(tools.table, *window, weights[0], omp_get_max_threads());
    const Slot gradOutput = builder.input(node, node.backwardOf->gradOutputPort());
    StepDraft step{.kind = "convolution",
                   .impl = "own:thin_convolution",
                   .reads = {builder.convert(gradOutput, channelsLastLayout(gradOutput.extents)),
                             builder.convert(builder.input(node, 0), nullptr)},
                   .scratchpadBytes = kernel.scratchBytes()};
    for (int output = 0; output < node.outputCount(); ++output)
        builder.define({node.id, output}, step.writes.emplace_back(builder.allocate(
                                              ElementType::F32, forward.extents(ports[output]), nullptr)));
    step.run = [kernel](const KernelBuffers& buffers, std::byte* scratchpad) {
        kernel(buffers.in<float>(1), buffers.in<float>(0), reinterpret_cast<float*>(scratchpad),
               buffers.out<float>(), buffers.outputs.size() > 1 ? buffers.out<float>(1) : nullptr);
    };
    builder.addStep(std::move(step));
    return true;
}

} // namespace ty::cpu::native
