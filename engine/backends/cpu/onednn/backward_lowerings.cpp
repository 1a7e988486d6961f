#include "engine/backends/cpu/onednn/lowerings.h"

namespace ty::cpu::onednn {
namespace {

/// oneDNN wants the forward descriptor under its own type, as a hint.
template <class Forward>
auto hintOf(const BackwardRequest& request) {
    return typename Forward::primitive_desc(request.forward.get());
}

Operand gradOutputOperand(const BackwardRequest& request, std::optional<Desc> view = std::nullopt) {
    return {DNNL_ARG_DIFF_DST, request.of.gradOutputPort(), std::move(view)};
}

/// Describes a backward primitive whose result is the gradient of input 0.
Primitive inputGradientPrimitive(std::string kind, const dnnl::primitive_desc_base& descriptor,
                                 std::vector<Operand> operands) {
    if (descriptor.workspace_desc().get_size() > 0)
        operands.push_back({DNNL_ARG_WORKSPACE, savedPort});
    return {std::move(kind), descriptor, std::move(operands), {{DNNL_ARG_DIFF_SRC}}};
}

std::optional<Primitive> lowerConvolutionBackward(const BackwardRequest& request) {
    constexpr auto direct = dnnl::algorithm::convolution_direct;
    const NodeContext& node = request.node;
    const WindowDims window(ops::windowOf(node));
    const Extents weights = groupedWeights(node);
    const auto hint = hintOf<dnnl::convolution_forward>(request);
    // By default oneDNN picks a channel-blocked layout for the backward pass, whose reorders cost more than
    // the layout gains.
    const auto layout = [&](const Extents& extents) {
        return hint.dst_desc() == channelsLast(hint.dst_desc().get_dims()) ? channelsLast(extents)
                                                                           : anyLayout(extents);
    };
    const Desc input = layout(node.extents(0));
    const Desc gradOutput = layout(node.outputExtents());
    if (request.wants(0)) {
        return inputGradientPrimitive("convolution",
                                      dnnl::convolution_backward_data::primitive_desc(
                                          cpuEngine(), direct, input, anyLayout(weights), gradOutput,
                                          window.strides, window.gaps, window.padBegin, window.padEnd, hint,
                                          request.attributes),
                                      {gradOutputOperand(request), {DNNL_ARG_WEIGHTS, 1, rowMajor(weights)}});
    }
    Primitive primitive{"convolution",
                        dnnl::convolution_backward_weights::primitive_desc(
                            cpuEngine(), direct, input, anyLayout(weights),
                            request.wants(2) ? rowMajor(node.extents(2)) : Desc(), gradOutput, window.strides,
                            window.gaps, window.padBegin, window.padEnd, hint, request.attributes),
                        {gradOutputOperand(request), {DNNL_ARG_SRC, 0}},
                        {{DNNL_ARG_DIFF_WEIGHTS, 1, rowMajor(weights)}}};
    if (request.wants(2))
        primitive.results.push_back({DNNL_ARG_DIFF_BIAS, 2});
    return primitive;
}

std::optional<Primitive> lowerLinearBackward(const BackwardRequest& request) {
    const NodeContext& node = request.node;
    const ops::Product product = ops::linearProduct(node);
    const Extents units{product.c.columns};
    if (node.flag("transA") || (request.wants(2) && node.extents(2) != units))
        return std::nullopt;
    const Desc input = matricesDesc({}, product.a);
    const Desc weights = matricesDesc({}, product.b.transposed());
    const Desc gradOutput = matricesDesc({}, product.c);
    const dnnl::inner_product_forward::primitive_desc hint(cpuEngine(), dnnl::prop_kind::forward_training,
                                                           input, weights, gradOutput);
    if (request.wants(0)) {
        return inputGradientPrimitive(
            "inner_product",
            dnnl::inner_product_backward_data::primitive_desc(cpuEngine(), input, weights, gradOutput, hint,
                                                              request.attributes),
            {gradOutputOperand(request, gradOutput), {DNNL_ARG_WEIGHTS, 1, weights}});
    }
    Primitive primitive{"inner_product",
                        dnnl::inner_product_backward_weights::primitive_desc(
                            cpuEngine(), input, weights, request.wants(2) ? rowMajor(units) : Desc(),
                            gradOutput, hint, request.attributes),
                        {gradOutputOperand(request, gradOutput), {DNNL_ARG_SRC, 0, input}},
                        {{DNNL_ARG_DIFF_WEIGHTS, 1, weights}}};
    if (request.wants(2))
        primitive.results.push_back({DNNL_ARG_DIFF_BIAS, 2});
    return primitive;
}

/// The gradient of a product is a product, unless broadcasting calls for a sum as well.
std::optional<Primitive> lowerMatrixProductBackward(const BackwardRequest& request) {
    auto [product, batch, inputBatches] = ops::batchedProduct(request.node);
    if (elementCount(inputBatches[1]) == 1) {
        // One matrix serves the whole batch, which is then just more rows.
        product.a.rows = product.c.rows *= elementCount(batch);
        batch = inputBatches[0] = inputBatches[1] = {};
    }
    const int port = request.of.ports[0];
    if (inputBatches[port] != batch)
        return std::nullopt;
    const ops::Product backward = port == 0 ? product.forGradientOfA() : product.forGradientOfB();
    const Desc left = matricesDesc(port == 0 ? batch : inputBatches[0], backward.a);
    const Desc right = matricesDesc(port == 0 ? inputBatches[1] : batch, backward.b);
    const int gradOutput = request.of.gradOutputPort();
    return Primitive{"matmul",
                     dnnl::matmul::primitive_desc(cpuEngine(), left, right, matricesDesc(batch, backward.c),
                                                  request.attributes),
                     {{DNNL_ARG_SRC, port == 0 ? gradOutput : 0, left},
                      {DNNL_ARG_WEIGHTS, port == 0 ? 1 : gradOutput, right}},
                     {{DNNL_ARG_DST, port}}};
}

std::optional<Primitive> lowerPoolingBackward(const BackwardRequest& request) {
    const auto hint = hintOf<dnnl::pooling_forward>(request);
    const WindowDims window(ops::windowOf(request.node));
    return inputGradientPrimitive(
        "pooling",
        dnnl::pooling_backward::primitive_desc(cpuEngine(), hint.get_algorithm(), hint.src_desc(),
                                               hint.dst_desc(), window.strides, window.kernel, window.gaps,
                                               window.padBegin, window.padEnd, hint, request.attributes),
        {gradOutputOperand(request)});
}

std::optional<Primitive> lowerBatchNormBackward(const BackwardRequest& request) {
    const NodeContext& node = request.node;
    const auto hint = hintOf<dnnl::batch_normalization_forward>(request);
    const Desc data = hint.src_desc();
    Primitive primitive =
        inputGradientPrimitive("batch_normalization",
                               dnnl::batch_normalization_backward::primitive_desc(
                                   cpuEngine(), dnnl::prop_kind::backward, data, data, data,
                                   node.real("epsilon"), hint.get_flags(), hint, request.attributes),
                               {gradOutputOperand(request),
                                {DNNL_ARG_SRC, 0},
                                {DNNL_ARG_MEAN, node.has(3) ? 3 : savedPort},
                                {DNNL_ARG_VARIANCE, node.has(4) ? 4 : savedPort}});
    // The input's gradient needs the same sums as the scale's and the bias's, so the primitive returns all
    // three gradients.
    if (node.has(1)) {
        primitive.operands.push_back({DNNL_ARG_SCALE, 1});
        primitive.results.push_back({DNNL_ARG_DIFF_SCALE, 1});
    }
    if (node.has(2))
        primitive.results.push_back({DNNL_ARG_DIFF_SHIFT, 2});
    return primitive;
}

std::optional<Primitive> lowerLocalResponseNormBackward(const BackwardRequest& request) {
    const auto hint = hintOf<dnnl::lrn_forward>(request);
    const Desc data = hint.src_desc();
    return inputGradientPrimitive("lrn",
                                  dnnl::lrn_backward::primitive_desc(cpuEngine(), hint.get_algorithm(), data,
                                                                     data, data, hint.get_local_size(),
                                                                     hint.get_alpha(), hint.get_beta(),
                                                                     hint.get_k(), hint, request.attributes),
                                  {gradOutputOperand(request), {DNNL_ARG_SRC, 0}});
}

/// The forward ReLU is mostly fused into a layer, so its output's layout is the one to keep.
std::optional<Primitive> lowerReluBackward(const BackwardRequest& request) {
    constexpr auto relu = dnnl::algorithm::eltwise_relu_use_dst_for_bwd;
    const Desc& data = request.output;
    const dnnl::eltwise_forward::primitive_desc hint(cpuEngine(), dnnl::prop_kind::forward_training, relu,
                                                     data, data, 0, 0);
    return inputGradientPrimitive("eltwise",
                                  dnnl::eltwise_backward::primitive_desc(cpuEngine(), relu, data, data, data,
                                                                         0, 0, hint, request.attributes),
                                  {gradOutputOperand(request), {DNNL_ARG_DST, request.of.outputPort()}});
}

/// For the activations whose gradient rule reads their input.
std::optional<Primitive> lowerEltwiseBackward(const BackwardRequest& request) {
    const std::optional<Eltwise> function = eltwiseOf(request.node);
    if (!function || request.input.is_zero() || request.of.ports != std::vector{0})
        return std::nullopt;
    const auto [algorithm, alpha, beta] = *function;
    const Desc& data = request.input;
    const dnnl::eltwise_forward::primitive_desc hint(cpuEngine(), dnnl::prop_kind::forward_training,
                                                     algorithm, data, data, alpha, beta);
    return inputGradientPrimitive("eltwise",
                                  dnnl::eltwise_backward::primitive_desc(cpuEngine(), algorithm, data, data,
                                                                         data, alpha, beta, hint,
                                                                         request.attributes),
                                  {gradOutputOperand(request), {DNNL_ARG_SRC, 0}});
}

std::optional<Primitive> lowerSoftmaxBackward(const BackwardRequest& request) {
    const auto hint = hintOf<dnnl::softmax_forward>(request);
    const Desc data = hint.dst_desc();
    return inputGradientPrimitive(
        "softmax",
        dnnl::softmax_backward::primitive_desc(cpuEngine(), hint.get_algorithm(), data, data, data,
                                               hint.get_axis(), hint, request.attributes),
        {gradOutputOperand(request, data), {DNNL_ARG_DST, request.of.outputPort(), data}});
}

} // namespace

BackwardLowering findBackwardLowering(const NodeContext& forward) {
    static constexpr auto lowerings = std::to_array<std::pair<OperatorName, BackwardLowering>>({
        {"Conv", lowerConvolutionBackward},
        {"Gemm", lowerLinearBackward},
        {"MatMul", lowerMatrixProductBackward},
        {"MaxPool", lowerPoolingBackward},
        {"AveragePool", lowerPoolingBackward},
        {"GlobalMaxPool", lowerPoolingBackward},
        {"GlobalAveragePool", lowerPoolingBackward},
        {"ReduceMean", lowerPoolingBackward},
        {"BatchNormalization", lowerBatchNormBackward},
        {own::batchStatisticsNorm, lowerBatchNormBackward},
        {"LRN", lowerLocalResponseNormBackward},
        {"Relu", lowerReluBackward},

        {"Softmax", lowerSoftmaxBackward},
    });
    if (const auto* found = std::ranges::find(lowerings, forward.node().operatorName(),
                                              [](const auto& row) { return row.first; });
        found != lowerings.end())
        return found->second;
    return eltwiseOf(forward) ? lowerEltwiseBackward : nullptr;
}

} // namespace ty::cpu::onednn
