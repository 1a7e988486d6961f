// The part of SegmentBuilder for steps that keep memory of their own, outside the arena.

#include "engine/ir/portable_kernel.h"
#include "engine/runtime/cut.h"
#include "engine/runtime/loop_runner.h"
#include "engine/runtime/segment_builder.h"

#include <algorithm>
#include <cmath>

namespace ty {

std::vector<std::shared_ptr<TensorView>> SegmentBuilder::defineOpenOutputs(const Node& node) {
    std::vector<std::shared_ptr<TensorView>> views(node.outputs.size());
    for (int port = 0; port < node.outputCount(); ++port)
        views[port] = openValues_[{node.id, port}] = std::make_shared<TensorView>();
    return views;
}

void SegmentBuilder::lowerOpenKernel(const NodeContext& context) {
    StepDraft step = draftOf(context, portableImpl);
    step.bind = [kernel = context.definition().dynamicShapeKernel(context),
                 views = defineOpenOutputs(context.node())](const KernelBuffers& buffers, std::byte*) {
        return [=, results = std::vector<Tensor>()]() mutable {
            results = kernel(buffers);
            for (std::size_t port = 0; port < views.size(); ++port)
                *views[port] = results[port].view();
        };
    };
    addStep(std::move(step));
}

void SegmentBuilder::lowerLoop(const NodeContext& context) {
    const Node& node = context.node();
    StepDraft step = draftOf(context, builtInImpl);
    std::vector<std::shared_ptr<TensorView>> views;
    std::vector<std::size_t> sizes;
    if (hasOpenResults(graph_, registry_, analysis_, node.id))
        views = defineOpenOutputs(node);
    for (int port = 0; port < node.outputCount() && views.empty(); ++port)
        sizes.push_back(step.writes.emplace_back(allocateOutput({node.id, port})).bytes());

    const auto loop = std::make_shared<LoopRunner>(graph_, analysis_, context, plan_);
    segment_->loops_.push_back(loop);
    step.bind = [=, segment = segment_.get()](const KernelBuffers& buffers, std::byte*) {
        // Compiling here lists the body's steps just before the Loop's own step.
        loop->compileFirstIteration();
        return [=] {
            loop->run(buffers.inputs, segment->trace_);
            for (std::size_t port = 0; port < views.size(); ++port)
                *views[port] = loop->result(port);
            for (std::size_t port = 0; port < sizes.size(); ++port)
                std::copy_n(loop->result(port).data, sizes[port], buffers.outputs[port]);
        };
    };
    addStep(std::move(step));
}

void SegmentBuilder::lowerRandomSeed(const NodeContext& context) {
    constexpr std::uint64_t oddMultiplier = 0x9E3779B97F4A7C15;
    addStep({.kind = "seed",
             .impl = std::string(builtInImpl),
             .writes = {allocateOutput({context.node().id, 0})},
             .bind = [training = plan_->training, own = static_cast<std::uint64_t>(context.integer("seed"))](
                         const KernelBuffers& buffers, std::byte*) {
                 return [=, seed = buffers.out<std::uint64_t>()] {
                     *seed = own + oddMultiplier * training->draws++;
                 };
             }});
}

Variable& SegmentBuilder::variableOf(const NodeContext& context) {
    return plan_->training->variable(*context.node().boundWeight(0), *context.constant(0));
}

void SegmentBuilder::lowerVariable(const NodeContext& context) {
    const AlignedBytes& values = variableOf(context).values;
    buffers_.push_back({.variable = values.data()});
    segment_->variableBytes_ += values.size();
    define({context.node().id, 0}, {context.element(), context.extents(0), nullptr, buffers_.size() - 1});
}

void SegmentBuilder::lowerWeightUpdate(const NodeContext& context) {
    const Node& node = context.node();
    addStep({.kind = "update",
             .impl = std::string(builtInImpl),
             .reads = {convert(input(node, 1), nullptr), input(node, 2), input(node, 3), input(node, 4)},
             .bind = [variable = &variableOf(context), training = plan_->training,
                      lossType = context.element(3)](const KernelBuffers& buffers, std::byte*) {
                 return [=] {
                     const double norm = std::sqrt(*buffers.in<double>(1));
                     if (training->isFrozen ||
                         !std::isfinite(norm + loadElement(lossType, buffers.inputs[2], 0)))
                         return;
                     variable->gradientNorm = std::sqrt(*buffers.in<double>(3));
                     update(*variable, buffers.in<float>(0), norm, training->optimizer);
                     ++training->updates;
                 };
             }});
    // Besides the gradient, it reads and writes the weight and each of the optimiser's moments.
    const std::int64_t arrays = plan_->training->optimizer.kind == OptimizerKind::Sgd ? 2 : 3;
    const std::size_t bytes = variableOf(context).values.size();
    steps_.back().info.bytes += 2 * arrays * static_cast<std::int64_t>(bytes);
    segment_->variableBytes_ += (arrays - 1) * bytes;
}

void SegmentBuilder::lowerStatisticUpdate(const NodeContext& context) {
    std::byte* stored = variableOf(context).values.data();
    StepDraft step = draftOf(context, portableImpl);
    step.bind = [stored, training = plan_->training,
                 kernel = portableKernel(context)](const KernelBuffers& buffers, std::byte*) {
        return [=, inPlace = KernelBuffers{{stored, buffers.inputs[1]}, {stored}}] {
            if (training->isFrozen)
                return;
            kernel(inPlace);
            ++training->updates;
        };
    };
    addStep(std::move(step));
}

} // namespace ty
