// A batch norm in training with the max pool after it, and their gradient.

#include "engine/kernels/training/pooled_norm.h"
#include "engine/backends/cpu/native/native_step.h"
#include "engine/ops/training/pooled_norm.h"

namespace ty::cpu::native {
namespace {

using kernels::PooledNorm;

/// The forward step's results. The backward one reads all but the first.
enum Finding : std::uint8_t { Means = 1, Variances, Picked };

std::shared_ptr<PooledNorm> pooledNormFor(const NativeStep& step, const NodeContext& node) {
    const Extents input = node.extents(0);
    const auto axisOf = [](Size length, Size side) {
        return kernels::SlidingAxis{length, length / side, side, side};
    };
    return std::make_shared<PooledNorm>(step.processorFor(0, 2 * elementCount(input)),
                                        kernels::PictureWindow{input[0], input[1],
                                                               axisOf(input[2], node.integer("height")),
                                                               axisOf(input[3], node.integer("width"))},
                                        node.real("epsilon"));
}

PooledNorm::Findings<const float> readOnly(const PooledNorm::Findings<float>& found) {
    return {found.means, found.variances, found.picked};
}

} // namespace

bool lowerPooledNorm(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (!node.node().is(own::pooledNorm) || chain.size() > 1 || elementCount(node.outputExtents()) == 0)
        return false;
    NativeStep step(tools, "batch_normalization", "pooled_norm");
    const std::array reads{step.read(node, 0, channelsLastLayout(node.extents(0))), step.read(node, 1),
                           step.read(node, 2)};
    step.writeResult(node, channelsLastLayout(node.outputExtents()));
    auto& saved = tools.builder.savedForBackward()[node.node().id].slots;
    saved[Means] = tools.builder.allocateOutput({node.node().id, Means});
    saved[Variances] = tools.builder.allocateOutput({node.node().id, Variances});
    saved[Picked] = tools.builder.allocate(ElementType::F32, {elementCount(node.outputExtents())}, nullptr);
    for (const auto& [finding, slot] : saved)
        step.write(slot);
    step.add(0, [reads, kernel = pooledNormFor(step, node)](const KernelBuffers& buffers, float*) {
        const PooledNorm::Findings<float> found{buffers.out<float>(Means), buffers.out<float>(Variances),
                                                buffers.out<float>(Picked)};
        kernel->measure(reads[0].in(buffers), reads[1].in(buffers), found);
        kernel->normalise(readOnly(found), reads[1].in(buffers), reads[2].in(buffers), buffers.out<float>());
    });
    return true;
}

bool lowerPooledNormGradient(const NodeContext& context, const NativeTools& tools) {
    const BackwardOf& of = *context.node().backwardOf;
    if (!of.node.is(own::pooledNorm))
        return false;
    const NodeContext forward = context.forward();
    NativeStep step(tools, "batch_normalization", "pooled_norm");
    const LayoutPtr layout = channelsLastLayout(forward.extents(0));
    const std::array reads{
        step.read(context, 0, layout), forward.has(1) ? step.read(context, 1) : Address(),
        step.read(context, of.gradOutputPort(), channelsLastLayout(forward.outputExtents()))};
    std::vector<Address> saved;
    if (const auto entry = tools.builder.savedForBackward().find(of.node.id);
        entry != tools.builder.savedForBackward().end()) {
        for (const auto& [finding, slot] : entry->second.slots)
            saved.push_back(step.read(slot));
    }
    for (int output = 0; const int port : of.ports)
        step.write(tools.builder.allocateOutput({context.node().id, output++}, port == 0 ? layout : nullptr));
    // What a forward step in another section found is found again.
    const Size channels = forward.extents(0)[1];
    step.add(saved.empty() ? 2 * channels + elementCount(forward.outputExtents()) : 0,
             [=, ports = of.ports, kernel = pooledNormFor(step, forward)](const KernelBuffers& buffers,
                                                                          float* scratch) {
                 PooledNorm::Findings<const float> found{};
                 if (saved.empty()) {
                     const PooledNorm::Findings<float> again{scratch, scratch + channels,
                                                             scratch + 2 * channels};
                     kernel->measure(reads[0].in(buffers), reads[1].in(buffers), again);
                     found = readOnly(again);
                 } else {
                     found = {saved[0].in(buffers), saved[1].in(buffers), saved[2].in(buffers)};
                 }
                 kernel->reverse(reads[0].in(buffers), found, reads[1].in(buffers), reads[2].in(buffers),
                                 {gradientIn(buffers, ports, 0), gradientIn(buffers, ports, 1),
                                  gradientIn(buffers, ports, 2)});
             });
    return true;
}

} // namespace ty::cpu::native
