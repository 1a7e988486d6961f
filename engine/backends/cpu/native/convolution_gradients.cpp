// The gradients of the convolutions that oneDNN is slow at: first layers, those that suit Winograd, and those
// for which it has only a reference kernel.

#include "engine/backends/cpu/native/windows.h"
#include "engine/kernels/direct_convolution.h"
#include "engine/kernels/reduction.h"
#include "engine/kernels/training/direct_gradient.h"
#include "engine/kernels/training/thin_convolution.h"
#include "engine/kernels/training/winograd_gradient.h"
#include "engine/kernels/winograd.h"

namespace ty::cpu::native {
namespace {

bool lowerThinFilterGradient(const NodeContext& context, const kernels::PictureWindow& window,
                             const NativeTools& tools) {
    constexpr Size mostThinTaps = 27;
    const NodeContext forward = context.forward();
    const Extents weights = forward.extents(1);
    if (weights[0] % kernels::ThinFilterGradient::lanes != 0 ||
        elementCount(weights) / weights[0] > mostThinTaps)
        return false;
    const kernels::ThinFilterGradient kernel(tools.table, window, weights[0], teamSize());
    NativeStep step(tools, "convolution", "thin_convolution");
    const Address gradOutput = step.read(context, context.node().backwardOf->gradOutputPort(),
                                         channelsLastLayout(forward.outputExtents()));
    const Address input = step.read(context, 0);
    step.writeAll(context);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.in(buffers), gradOutput.in(buffers), scratch, buffers.out<float>(),
               buffers.out<float>(1));
    });
    return true;
}

/// Adds the step of a kernel that gives the filters' gradient, with the bias's if that is wanted.
template <class MakeKernel>
void addFilterGradientStep(const NodeContext& context, const NativeTools& tools, std::string_view name,
                           const MakeKernel& make) {
    NativeStep step(tools, "convolution", name);
    const NodeContext forward = context.forward();
    const RowsAddress gradOutput = step.readRows(context, 1, context.node().backwardOf->gradOutputPort());
    const RowsAddress input = step.readRows(context, 1);
    step.writeAll(context);
    const kernels::Processor processor = processorOf(step, forward);
    const Size filters = forward.extents(1)[0];
    const auto kernel = make(processor, input.stride);
    kernels::ElementwiseChain pixels{.processor = processor,
                                     .rows = elementCount(forward.outputExtents()) / filters,
                                     .columns = filters,
                                     .input = {{nullptr, gradOutput.stride, 1}}};
    const kernels::ChainReduction sumOverPixels(pixels, {.isDownColumns = true});
    step.add(std::max(kernel.scratchSize(), sumOverPixels.scratchSize()),
             [=](const KernelBuffers& buffers, float* scratch) mutable {
                 kernel(input.in(buffers), gradOutput.in(buffers), buffers.out<float>(), scratch);
                 pixels.input.first.data = gradOutput.data.in(buffers);
                 if (auto* toBias = buffers.out<float>(1))
                     sumOverPixels(pixels, toBias, scratch);
             });
}

bool lowerWinogradFilterGradient(const NodeContext& context, const kernels::PictureWindow& window,
                                 const NativeTools& tools) {
    const Size filters = context.extents(1)[0];
    const auto tiling = kernels::WinogradConvolution::bestTiling(window, filters, true);
    if (!tiling)
        return false;
    addFilterGradientStep(context, tools, std::format("winograd_{0}x{0}", tiling->side),
                          [filters, best = *tiling](const kernels::Processor& processor, Size) {
                              return kernels::WinogradFilterGradient(processor, best, filters);
                          });
    return true;
}

/// The input's gradient is the transposed convolution of the result's by the same filters.
void addDirectInputGradient(const NodeContext& context, kernels::TapWindow window, const NativeTools& tools) {
    const NodeContext forward = context.forward();
    NativeStep step(tools, "convolution", "direct");
    const RowsAddress gradOutput = step.readRows(context, 1, context.node().backwardOf->gradOutputPort());
    auto& [pictures, channels, down, across] = window.sizes;
    const Size filters = std::exchange(channels, forward.extents(1)[0]);
    std::swap(down.input, down.output);
    std::swap(across.input, across.output);
    const kernels::DirectConvolution kernel(processorOf(step, forward),
                                            {window.sizes, gradOutput.stride, true}, filters,
                                            forward.integer("group"));
    const Address packed = step.readPacked(
        context, 1,
        std::format("reversed direct {} {} {} {} {}", forward.integer("group"), down.stride, down.dilation,
                    across.stride, across.dilation),
        kernel.packedSize(), [kernel](const float* from, float* to) { kernel.pack(from, to); });
    const ResultRows result = step.writePixels(context);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(gradOutput.data.in(buffers), packed.in(buffers), result.in(buffers), {}, scratch);
    });
}

bool lowerDirectGradient(const NodeContext& context, const NativeTools& tools) {
    const NodeContext forward = context.forward();
    const std::optional<kernels::TapWindow> window = tapWindowOf(forward);
    const int port = context.node().backwardOf->ports.front();
    if (!window || port > 1 || !kernels::TapBlocks::suits({window->sizes, 0, port == 0}))
        return false;
    if (port == 0) {
        addDirectInputGradient(context, *window, tools);
        return true;
    }
    addFilterGradientStep(context, tools, "direct",
                          [&, sizes = window->sizes](const kernels::Processor& processor, Size stride) {
                              return kernels::DirectFilterGradient(processor, {sizes, stride},
                                                                   forward.extents(1)[0],
                                                                   forward.integer("group"));
                          });
    return true;
}

/// With a stride of 1, the input's gradient is a convolution of the result's by the reversed filters.
bool lowerWinogradInputGradient(const NodeContext& context, kernels::PictureWindow window,
                                const NativeTools& tools) {
    const Size filters = std::exchange(window.channels, context.extents(1)[0]);
    for (kernels::SlidingAxis* axis : {&window.down, &window.across}) {
        std::swap(axis->input, axis->output);
        axis->pad = axis->kernel - 1 - axis->pad;
    }
    const auto tiling = kernels::WinogradConvolution::bestTiling(window, filters, !context.constant(1));
    if (!tiling)
        return false;
    const std::string name = std::format("winograd_{0}x{0}", tiling->side);
    NativeStep step(tools, "convolution", name);
    const RowsAddress gradOutput = step.readRows(context, 1, context.node().backwardOf->gradOutputPort());
    const kernels::WinogradConvolution kernel(processorOf(step, context.forward()), *tiling, filters);
    const Address packed =
        step.readPacked(context, 1, "reversed " + name, kernel.packedSize(),
                        [kernel](const float* from, float* to) { kernel.packReversed(from, to); });
    const ResultRows result = step.writePixels(context);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(gradOutput.in(buffers), packed.in(buffers), result.in(buffers), {}, scratch);
    });
    return true;
}

} // namespace

bool lowerConvolutionGradient(const NodeContext& context, const NativeTools& tools) {
    if (tools.isLastResort)
        return tools.uses(Optimisation::Kernels) && lowerDirectGradient(context, tools);
    const NodeContext forward = context.forward();
    const std::optional<kernels::PictureWindow> window = pictureWindowOf(forward);
    if (!window || forward.integer("group") != 1)
        return false;
    const std::vector<int>& ports = context.node().backwardOf->ports;
    const bool usesWinograd = tools.uses(Optimisation::Winograd);
    if (ports == std::vector{0})
        return usesWinograd && lowerWinogradInputGradient(context, *window, tools);
    return ports.front() == 1 &&
           ((tools.uses(Optimisation::Kernels) && lowerThinFilterGradient(context, *window, tools)) ||
            (usesWinograd && lowerWinogradFilterGradient(context, *window, tools)));
}

} // namespace ty::cpu::native
