#include "engine/backends/cpu/onednn/onednn_backend.h"

#include "engine/backends/cpu/fast_paths.h"
#include "engine/backends/cpu/onednn/fix_ups.h"
#include "engine/backends/cpu/onednn/low_precision_layers.h"
#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/backends/cpu/onednn/nan_propagation.h"
#include "engine/backends/cpu/threads.h"
#include "engine/ops/common/low_precision_layer.h"

#include <algorithm>

namespace ty::cpu::onednn {
namespace {

/// Whether the node can be a oneDNN post-op: an activation that propagates NaN, or a residual addition.
bool isPostOp(const NodeContext& context) {
    if (const std::optional<Eltwise> function = eltwiseOf(context))
        return !dropsNan(*function);
    const std::optional<kernels::PostOp> postOp = context.postOp();
    return postOp && postOp->operation == kernels::Operation::Add && context.shape(0) == context.shape(1);
}

/// The node's output that holds a result, if it has one for it.
std::optional<int> outputFor(const Node& node, const Result& result) {
    const auto indexAmong = [&](const std::vector<int>& ports) {
        return static_cast<int>(std::ranges::find(ports, result.port) - ports.begin());
    };
    const int output = node.backwardOf ? indexAmong(node.backwardOf->ports) : result.port;
    return output >= 0 && output < node.outputCount() ? std::optional(output) : std::nullopt;
}

/// Whether oneDNN chose a reference or GEMM-based implementation instead of a JIT kernel.
bool isFallback(const Primitive& primitive) {
    const std::string_view impl = primitive.descriptor.impl_info_str();
    return impl.starts_with("ref") || impl.find("gemm:") != std::string_view::npos;
}

/// The RNN implementation is named "ref" too, but it calls JIT code.
bool isReference(const Primitive& primitive) {
    return primitive.kind != "rnn" &&
           std::string_view(primitive.descriptor.impl_info_str()).starts_with("ref");
}

class OneDnnBackend final : public Backend {
public:
    explicit OneDnnBackend(bool runsBesideNativeKernels)
        : runsBesideNativeKernels_(runsBesideNativeKernels) {}

    bool lower(std::span<const NodeContext> chain, PlanBuilder& builder) override {
        if (isLowPrecisionLayer(chain.front()))
            return lowerLowPrecisionLayer(chain, builder, steps_);
        return std::ranges::all_of(chain, suitsFastKernels) &&
               (chain.size() == 1 || builder.optimisations().has(Optimisation::Fusion)) &&
               lowerOnPrimitive(chain, builder);
    }

    bool addReorder(const Slot& from, const Slot& to, PlanBuilder& builder) override {
        const ThreadLimit limit(threadsFor(0, 2 * elementCount(to.extents), builder.optimisations()));
        const dnnl::reorder::primitive_desc descriptor(cpuEngine(), descOf(from), cpuEngine(), descOf(to),
                                                       plainAttributes());
        steps_.add("reorder", descriptor, "reorder", {{DNNL_ARG_SRC, from}}, {{DNNL_ARG_DST, to}}, builder);
        return true;
    }

    std::int64_t primitivesCreated() const override { return steps_.cache().primitivesCreated(); }

private:
    bool lowerOnPrimitive(std::span<const NodeContext> chain, PlanBuilder& builder) {
        const Node& head = chain.front().node();
        const bool isKnown = head.backwardOf ? findBackwardLowering(chain.front().forward()) != nullptr
                                             : findLowering(chain.front()) != nullptr;
        const std::optional<kernels::PostOp> trailing =
            chain.size() > 1 ? trailingPostOpOf(chain.back()) : std::nullopt;
        const std::span inPrimitive = chain.first(chain.size() - (trailing ? 1 : 0));
        const bool isRecomputed = isKnown && primitiveDropsNan(chain.front());
        if (!isKnown || !std::ranges::all_of(inPrimitive.subspan(1), isPostOp) ||
            (isRecomputed && inPrimitive.size() > 1))
            return false;
        const ThreadLimit limit(threadsOf(chain.front(), builder.optimisations()));
        Arguments residuals;
        const std::optional<Primitive> primitive = head.backwardOf
                                                       ? describeBackward(chain.front(), builder)
                                                       : describeForward(inPrimitive, builder, residuals);
        const Node& last = chain.back().node();
        const auto fillsOutput = [&](const Result& result) { return outputFor(last, result).has_value(); };
        if (!primitive || std::ranges::count_if(primitive->results, fillsOutput) != last.outputCount())
            return false;
        const dnnl::primitive_desc_base& descriptor = primitive->descriptor;
        if (trailing && !canApplyTo(descriptor.dst_desc(0), *trailing))
            return false;

        Arguments reads;
        for (const Operand& operand : primitive->operands)
            reads.emplace_back(operand.argument, slotOf(operand, head, builder));
        reads.insert(reads.end(), residuals.begin(), residuals.end());
        for (auto& [argument, slot] : reads) {
            if (argument != DNNL_ARG_WORKSPACE)
                slot = steps_.arranged(slot, argumentDesc(descriptor, argument), builder);
        }

        Arguments writes;
        for (const Result& result : primitive->results) {
            const Desc desc = argumentDesc(descriptor, result.argument);
            writes.emplace_back(result.argument,
                                builder.allocate(elementOf(desc), desc.get_dims(), layoutOf(desc)));
        }
        if (const auto bytes = static_cast<std::int64_t>(descriptor.workspace_desc().get_size());
            bytes > 0 && !head.backwardOf)
            writes.emplace_back(DNNL_ARG_WORKSPACE, builder.allocate(ElementType::U8, {bytes}, nullptr));
        std::vector<FixUp> fixUps;
        if (isRecomputed)
            fixUps.push_back(
                recomputingIfNotFinite(chain.front(), descriptor.src_desc(0), descriptor.dst_desc(0)));
        if (trailing)
            fixUps.push_back(applyingToResult(descriptor.dst_desc(0), *trailing));
        steps_.add(primitive->kind, descriptor, cacheKeyOf(inPrimitive), reads, writes, builder, fixUps);
        if (head.feedsBackward)
            builder.savedForBackward()[head.id] = {descriptor, {writes.begin(), writes.end()}};
        defineOutputs(chain.back(), primitive->results, writes, builder);
        return true;
    }

    static Slot slotOf(const Operand& operand, const Node& node, PlanBuilder& builder) {
        if (operand.port == savedPort)
            return builder.savedForBackward().at(node.backwardOf->node.id).slots.at(operand.argument);
        const std::optional<Tensor>& constant = operand.constant;
        return viewed(constant ? constantSlot(*constant, builder) : builder.input(node, operand.port),
                      operand.view, builder);
    }

    std::optional<Primitive> describeForward(std::span<const NodeContext> chain, PlanBuilder& builder,
                                             Arguments& residuals) const {
        const Node& head = chain.front().node();
        LoweringRequest request{chain.front(), {}, plainAttributes()};
        for (int port = 0; port < head.inputCount(); ++port)
            request.inputs.push_back(head.hasInput(port) ? descOf(builder.input(head, port)) : Desc());
        const auto describe = [&] { return findLowering(chain.front())(request); };

        request.keepsChannelsLast = head.is("Conv") && runsBesideNativeKernels_ && !head.feedsBackward &&
                                    builder.optimisations().has(Optimisation::Kernels);
        std::optional<Primitive> primitive = attempt(describe);
        if (request.keepsChannelsLast && (!primitive || isFallback(*primitive))) {
            request.keepsChannelsLast = false;
            primitive = attempt(describe);
        }
        if (primitive && chain.size() > 1) {
            // A residual must be in the result's layout, which only the primitive without post-ops can tell.
            request.attributes.set_post_ops(
                postOps(chain, primitive->descriptor.dst_desc(0), builder, residuals));
            primitive = attempt(describe);
        }
        // A reference kernel is no faster than the portable one, and a shorter chain may avoid it.
        return primitive && isReference(*primitive) ? std::nullopt : primitive;
    }

    /// Here a reference kernel will do, since it uses every thread and the portable one does not. But most
    /// products and convolutions have a quicker last resort.
    std::optional<Primitive> describeBackward(const NodeContext& context, PlanBuilder& builder) const {
        const Node& node = context.node();
        const BackwardOf& of = *node.backwardOf;
        const NodeContext forward = context.forward();
        const auto found = builder.savedForBackward().find(of.node.id);
        const SavedForBackward* saved =
            found != builder.savedForBackward().end() && found->second.description.has_value()
                ? &found->second
                : nullptr;
        return attempt([&]() -> std::optional<Primitive> {
            BackwardRequest request{forward, of, {}, {}, {}, plainAttributes()};
            if (node.hasInput(0) && !node.unreadPorts.contains(0))
                request.input = descOf(builder.input(node, 0));
            if (node.hasInput(of.outputPort()))
                request.output = descOf(builder.input(node, of.outputPort()));
            if (saved)
                request.forward = std::any_cast<dnnl::primitive_desc_base>(saved->description);
            else if (const std::optional<Primitive> assumed = describeOnRowMajor(forward))
                request.forward = assumed->descriptor;
            else
                return std::nullopt;
            std::optional<Primitive> primitive = findBackwardLowering(forward)(request);
            const bool hasLastResort =
                forward.traits().layer == LayerKind::MatrixProduct ||
                (of.node.is("Conv") && forward.type(0).rank() <= 4 && runsBesideNativeKernels_ &&
                 builder.optimisations().has(Optimisation::Kernels));
            if (primitive && isReference(*primitive) && hasLastResort)
                return std::nullopt;
            const auto isMissing = [&](const Operand& operand) {
                return operand.port == savedPort && !(saved && saved->slots.contains(operand.argument));
            };
            return primitive && std::ranges::none_of(primitive->operands, isMissing) ? primitive
                                                                                     : std::nullopt;
        });
    }

    /// For a forward node that ran on another kernel, in another section, or fused into another.
    static std::optional<Primitive> describeOnRowMajor(const NodeContext& context) {
        LoweringRequest request{context, {}, plainAttributes()};
        for (int port = 0; port < context.node().inputCount(); ++port)
            request.inputs.push_back(context.has(port) ? rowMajor(context.extents(port)) : Desc());
        return findLowering(context)(request);
    }

    static void defineOutputs(const NodeContext& context, const std::vector<Result>& results,
                              const Arguments& writes, PlanBuilder& builder) {
        const std::vector<TensorType> types = context.outputTypes();
        for (std::size_t index = 0; index < results.size(); ++index) {
            const std::optional<int> output = outputFor(context.node(), results[index]);
            if (!output)
                continue;
            Slot slot = writes[index].second;
            const Extents extents = toExtents(types[*output].shape);
            if (const std::optional<Desc>& view = results[index].view; view || slot.extents != extents) {
                if (view && view->get_dims() != slot.extents)
                    slot = viewed(slot, rowMajor(view->get_dims()), builder);
                slot = builder.convert(slot, view ? layoutOf(*view) : nullptr);
                slot.extents = extents;
                slot.layout = nullptr;
            }
            builder.define({context.node().id, *output}, slot);
        }
    }

    static dnnl::post_ops postOps(std::span<const NodeContext> chain, const Desc& result,
                                  PlanBuilder& builder, Arguments& residuals) {
        dnnl::post_ops operations;
        for (std::size_t at = 1; at < chain.size(); ++at) {
            const Node& node = chain[at].node();
            if (const std::optional<Eltwise> function = eltwiseOf(chain[at])) {
                operations.append_eltwise(function->algorithm, function->alpha, function->beta);
                continue;
            }
            const int otherPort = 1 - node.fusedPort();
            residuals.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(operations.len()) | DNNL_ARG_SRC_1,
                                   viewed(builder.input(node, otherPort),
                                          result.get_dims() == chain[at].extents(otherPort)
                                              ? std::nullopt
                                              : std::optional(rowMajor(result.get_dims())),
                                          builder));
            operations.append_binary(dnnl::algorithm::binary_add, result);
        }
        return operations;
    }

    PrimitiveSteps steps_;
    bool runsBesideNativeKernels_;
};

} // namespace

std::unique_ptr<Backend> makeBackend(bool runsBesideNativeKernels) {
    return std::make_unique<OneDnnBackend>(runsBesideNativeKernels);
}

} // namespace ty::cpu::onednn
