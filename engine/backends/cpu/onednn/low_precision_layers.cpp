#include "engine/backends/cpu/onednn/low_precision_layers.h"

#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/onednn/fix_ups.h"
#include "engine/backends/cpu/onednn/low_precision_epilogue.h"
#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/backends/cpu/threads.h"
#include "engine/ops/common/int8_weights.h"
#include "engine/ops/common/low_precision_layer.h"

namespace ty::cpu::onednn {
namespace {

constexpr int inputZeroPort = 2;
constexpr int weightsZeroPort = 3;

class LowPrecisionLayer {
public:
    /// A product that `posesAsConvolution` is a 1×1 convolution along its rows.
    LowPrecisionLayer(const NodeContext& node, bool posesAsConvolution)
        : node_(node),
          posesAsConvolution_(posesAsConvolution),
          isConvolution_(node.traits().isConvolution()),
          isInteger_(isIntegerLayer(node.traits())) {}

    /// The weights in the form that the primitive takes. Empty if the primitive cannot run this layer.
    std::optional<Tensor> weights(PrimitiveCache& cache, const PlanBuilder& builder) const {
        const Tensor* stated = node_.constant(1);
        if (!stated || stated->size() == 0 || elementCount(node_.extents(0)) == 0 ||
            (!isConvolution_ && stated->extents().size() != 2))
            return std::nullopt;
        if (!isInteger_) {
            const bool isPlain = !node_.has(2) && (!node_.node().is("Gemm") ||
                                                   (!node_.flag("transA") && node_.real("alpha") == 1));
            return isPlain ? std::optional(*stated) : std::nullopt;
        }
        if (node_.element() != ElementType::U8 ||
            (node_.has(weightsZeroPort) && !node_.constant(weightsZeroPort)) ||
            (node_.has(inputZeroPort) && elementCount(node_.extents(inputZeroPort)) != 1))
            return std::nullopt;
        const Tensor* zeros = node_.constant(weightsZeroPort);
        const int axis = isConvolution_ ? 0 : 1;
        const auto centred = cache.derived(
            std::format("centred {} {} {}", stated->contentHash(), zeros ? zeros->contentHash() : "", axis),
            [&] { return ops::centredWeights(*stated, zeros, axis, precisionSupport()); });
        builder.keepForOtherSizes(centred);
        return *centred;
    }

    /// These three descriptors use f32, and callers retype them. A matrix product's input is flattened to one
    /// matrix.
    Desc inputDesc() const {
        return isConvolution_ ? channelsLast(node_.extents(0)) : rowsDesc(node_.extents(0).back());
    }
    Desc weightsDesc() const {
        if (isConvolution_)
            return rowMajor(groupedWeights(node_));
        const auto [depth, columns, rowStride, columnStride] = matrix();
        return posesAsConvolution_ ? Desc({columns, depth, 1}, dnnl::memory::data_type::f32,
                                          Extents{columnStride, rowStride, 1})
                                   : matricesDesc({}, matrix());
    }
    Desc resultDesc() const {
        return isConvolution_ ? channelsLast(node_.outputExtents()) : rowsDesc(matrix().columns);
    }

    /// The layout of the node's own input or result, given the primitive's.
    LayoutPtr ownLayoutOf(const Desc& desc) const { return isConvolution_ ? layoutOf(desc) : nullptr; }

    bool hasInputZero() const {
        const Tensor* zero = node_.constant(inputZeroPort);
        return isInteger_ && node_.has(inputZeroPort) && !(zero && zero->at(0) == 0);
    }

    std::optional<dnnl::primitive_desc_base> describe(const LowPrecisionEpilogue& epilogue,
                                                      ElementType weightsType) const {
        dnnl::primitive_attr attributes = plainAttributes();
        attributes.set_post_ops(epilogue.postOps());
        const bool isProduct = !isConvolution_ && !posesAsConvolution_;
        const int channelMask = isProduct ? 0b10 : isConvolution_ && node_.integer("group") > 1 ? 0b11 : 0b01;
        if (epilogue.scaleCount() > 0)
            attributes.set_scales_mask(DNNL_ARG_WEIGHTS, epilogue.scaleCount() > 1 ? channelMask : 0);
        if (hasInputZero())
            attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
        const Desc input = retyped(inputDesc(), node_.element());
        const Desc packed = anyLayout(weightsDesc().get_dims(), weightsType);
        const Desc result = retyped(resultDesc(), epilogue.resultElement());
        const std::int64_t channels = result.get_dims()[1];
        const Desc bias =
            !epilogue.hasBias() ? Desc() : rowMajor(isProduct ? Extents{1, channels} : Extents{channels});
        if (isProduct)
            return dnnl::matmul::primitive_desc(cpuEngine(), input, packed, bias, result, attributes);
        const WindowDims window(isConvolution_ ? ops::windowOf(node_) : ops::Window(1));
        return dnnl::convolution_forward::primitive_desc(
            cpuEngine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input,
            packed, bias, result, window.strides, window.gaps, window.padBegin, window.padEnd, attributes);
    }

    /// The input's zero point, converted to the i32 that oneDNN requires.
    Slot inputZero(PlanBuilder& builder) const {
        if (const Tensor* zero = node_.constant(inputZeroPort))
            return constantSlot(zero->convertedTo(ElementType::I32), builder);
        Slot wide = builder.allocate(ElementType::I32, {}, nullptr);
        builder.addStep({.kind = "zero_point",
                         .impl = std::string(builtInImpl),
                         .reads = {builder.input(node_.node(), inputZeroPort)},
                         .writes = {wide},
                         .run = [](const KernelBuffers& buffers, std::byte*) {
                             *buffers.out<std::int32_t>() = *buffers.in<std::uint8_t>(0);
                         }});
        return wide;
    }

    std::string kind() const { return isConvolution_ ? "convolution" : "matmul"; }

private:
    /// The same floats as a signal with its channels last, if need be.
    Desc rowsDesc(std::int64_t columns) const {
        const std::int64_t rows = elementCount(node_.extents(0)) / node_.extents(0).back();
        return posesAsConvolution_ ? channelsLast({1, columns, rows}) : rowMajor({rows, columns});
    }

    ops::Matrix matrix() const {
        return node_.node().is("Gemm") ? ops::linearProduct(node_).b
                                       : ops::Matrix::rowMajor(node_.extents(1)[0], node_.extents(1)[1]);
    }

    const NodeContext& node_;
    bool posesAsConvolution_;
    bool isConvolution_;
    bool isInteger_;
};

bool addStepOf(const LowPrecisionLayer& layer, std::span<const NodeContext> chain, PlanBuilder& builder,
               PrimitiveSteps& steps) {
    const NodeContext& head = chain.front();
    const std::optional<Tensor> weights = layer.weights(steps.cache(), builder);
    if (!weights || !suitsLowPrecisionKernels(head, layer.hasInputZero()))
        return false;
    const LowPrecisionEpilogue epilogue(chain, layer.resultDesc());
    if (!epilogue.isComplete() || ((epilogue.postOps().len() > 0 || !epilogue.trailingPostOps().empty()) &&
                                   !builder.optimisations().has(Optimisation::Fusion)))
        return false;
    const ThreadLimit limit(threadsOf(head, builder.optimisations()));
    const auto descriptor = attempt([&] { return layer.describe(epilogue, weights->element()); });
    if (!descriptor || std::string_view(descriptor->impl_info_str()).starts_with("ref"))
        return false;

    const Slot input = builder.convert(builder.inputInCurrentLayout(head.node(), 0),
                                       layer.ownLayoutOf(descriptor->src_desc(0)));
    const Slot stored =
        viewed(builder.weightSlot(*weights), retyped(layer.weightsDesc(), weights->element()), builder);
    Arguments reads{{DNNL_ARG_SRC, input},
                    {DNNL_ARG_WEIGHTS, steps.arranged(stored, descriptor->weights_desc(0), builder)}};
    std::ranges::copy(epilogue.read(builder), std::back_inserter(reads));
    if (layer.hasInputZero())
        reads.emplace_back(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, layer.inputZero(builder));
    const Slot result = builder.allocate(epilogue.resultElement(), head.outputExtents(),
                                         layer.ownLayoutOf(descriptor->dst_desc(0)));
    std::vector<FixUp> fixUps;
    for (const kernels::PostOp& postOp : epilogue.trailingPostOps())
        fixUps.push_back(applyingToResult(descriptor->dst_desc(0), postOp));
    steps.add(layer.kind(), *descriptor,
              std::format("{} {}{}", cacheKeyOf(chain.first(1)), epilogue.scaleCount(), epilogue.cacheKey()),
              reads, {{DNNL_ARG_DST, result}}, builder, fixUps);
    builder.define({chain.back().node().id, 0}, result);
    return true;
}

} // namespace

bool lowerLowPrecisionLayer(std::span<const NodeContext> chain, PlanBuilder& builder, PrimitiveSteps& steps) {
    // Where the CPU lacks instructions for such products, oneDNN has quick kernels only for convolutions.
    const NodeContext& head = chain.front();
    return addStepOf({head, false}, chain, builder, steps) ||
           (!head.traits().isConvolution() && addStepOf({head, true}, chain, builder, steps));
}

} // namespace ty::cpu::onednn
