// Lowers RNN, GRU and LSTM. oneDNN orders the gates differently from ONNX and has a single bias, so the
// weights must be constants that can be rearranged in advance.

#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/kernels/dense_loops.h"
#include "engine/ops/common/recurrent.h"

#include <algorithm>

namespace ty::cpu::onednn {
namespace {

using Port = ops::RecurrentPort;
using Tag = dnnl::memory::format_tag;

/// ONNX's index of each of oneDNN's gates.
std::int64_t gateInOnnx(const ops::RecurrentSizes& sizes, std::int64_t gate) {
    constexpr std::array<std::int64_t, 4> lstmOrder{0, 2, 3, 1};
    return sizes.gates == 4 ? lstmOrder.at(gate) : gate;
}

Operand weightsOperand(const NodeContext& node, int argument, int port) {
    const ops::RecurrentSizes sizes = ops::recurrentSizes(node);
    const Tensor& stored = *node.constant(port);
    const std::int64_t columns = stored.extents()[2];
    const std::size_t gateBytes = sizes.hidden * columns * sizeof(float);
    // It is computed lazily, because for another length its packed form is already in the cache.
    const Tensor ordered = Tensor::deferred(
        stored.type(), std::format("gates {} {}", sizes.gates, stored.contentHash()), [=](std::byte* data) {
            for (std::int64_t at = 0; at < sizes.directions * sizes.gates; ++at)
                data = std::copy_n(
                    &stored
                         .bytes()[(at - at % sizes.gates + gateInOnnx(sizes, at % sizes.gates)) * gateBytes],
                    gateBytes, data);
        });
    return {argument, port,
            Desc({1, sizes.directions, columns, sizes.gates, sizes.hidden}, dnnl::memory::data_type::f32,
                 Tag::ldgoi),
            ordered};
}

/// oneDNN's bias is the sum of ONNX's input and recurrent biases. A GRU with linear_before_reset keeps the
/// two biases of its candidate gate separate.
Operand biasOperand(const NodeContext& node, bool resetsLast) {
    const ops::RecurrentSizes sizes = ops::recurrentSizes(node);
    const std::int64_t gates = sizes.gates + (resetsLast ? 1 : 0);
    const Extents extents{1, sizes.directions, gates, sizes.hidden};
    const Tensor* stored = node.constant(Port::bias);
    const auto sumAt = [&](std::int64_t at) {
        const std::int64_t gate = at / sizes.hidden % gates;
        const auto part = [&](std::int64_t half) {
            const std::int64_t row = (at / sizes.hidden / gates * 2 + half) * sizes.gates +
                                     gateInOnnx(sizes, std::min(gate, sizes.gates - 1));
            return stored ? stored->at(row * sizes.hidden + at % sizes.hidden) : 0;
        };
        return resetsLast && gate >= 2 ? part(gate - 2) : part(0) + part(1);
    };
    return {DNNL_ARG_BIAS, Port::bias, rowMajor(extents), Tensor::generate(ElementType::F32, extents, sumAt)};
}

/// oneDNN's sigmoid would hide a NaN that reaches only a gate.
bool hasNanInWeights(const NodeContext& node) {
    return std::ranges::any_of(std::array{Port::weights, Port::recurrence, Port::bias}, [&](int port) {
        return node.has(port) && !kernels::areAllWithin(node.constant(port)->values<float>(), {}, 1);
    });
}

} // namespace

std::optional<Primitive> lowerRecurrent(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (!ops::isPlainRecurrence(node) || hasNanInWeights(node))
        return std::nullopt;
    const auto [steps, batch, features, hidden, directions, gates] = ops::recurrentSizes(node);
    const bool resetsLast = gates == 3 && node.flag("linear_before_reset");
    const Operand bias = biasOperand(node, resetsLast);
    const Desc input = rowMajor({steps, batch, features});
    const Desc state = rowMajor({1, directions, batch, hidden});
    // oneDNN's result is steps × batch × directions, while ONNX's is steps × directions × batch.
    const Desc result({steps, batch, directions, hidden}, dnnl::memory::data_type::f32, Tag::acbd);
    Primitive primitive{"rnn",
                        {},
                        {{DNNL_ARG_SRC_LAYER, 0, input},
                         weightsOperand(node, DNNL_ARG_WEIGHTS_LAYER, Port::weights),
                         weightsOperand(node, DNNL_ARG_WEIGHTS_ITER, Port::recurrence),
                         bias},
                        {{DNNL_ARG_DST_LAYER, 0, result}, {DNNL_ARG_DST_ITER, 1}}};
    // oneDNN wants both of an LSTM's first states or neither.
    const bool hasFirstState = node.has(Port::firstHidden) || node.has(Port::firstCell);
    for (const auto& [argument, port] :
         {std::pair{DNNL_ARG_SRC_ITER, Port::firstHidden}, {DNNL_ARG_SRC_ITER_C, Port::firstCell}}) {
        if (node.has(port))
            primitive.operands.push_back({argument, port, state});
        else if (hasFirstState && gates == 4)
            primitive.operands.push_back(
                {argument, port, state,
                 Tensor::generate(ElementType::F32, state.get_dims(), [](std::int64_t) { return 0; })});
    }

    using Direction = dnnl::rnn_direction;
    const Direction oneWay = node.get<std::string>("direction") == "reverse"
                                 ? Direction::unidirectional_right2left
                                 : Direction::unidirectional_left2right;
    const Direction direction = directions == 2 ? Direction::bidirectional_concat : oneWay;
    constexpr auto kind = dnnl::prop_kind::forward_inference;
    const Desc first = hasFirstState ? state : Desc();
    const Desc weights = anyLayout({1, directions, features, gates, hidden});
    const Desc recurrence = anyLayout({1, directions, hidden, gates, hidden});
    const Desc biases = rowMajor({1, directions, gates + (resetsLast ? 1 : 0), hidden});
    const Desc all = rowMajor({steps, batch, directions * hidden});
    if (gates == 4) {
        primitive.results.push_back({DNNL_ARG_DST_ITER_C, 2});
        primitive.descriptor =
            dnnl::lstm_forward::primitive_desc(cpuEngine(), kind, direction, input, first, first, weights,
                                               recurrence, biases, all, state, state, request.attributes);
    } else if (resetsLast) {
        primitive.descriptor =
            dnnl::lbr_gru_forward::primitive_desc(cpuEngine(), kind, direction, input, first, weights,
                                                  recurrence, biases, all, state, request.attributes);
    } else if (gates == 3) {
        primitive.descriptor =
            dnnl::gru_forward::primitive_desc(cpuEngine(), kind, direction, input, first, weights, recurrence,
                                              biases, all, state, request.attributes);
    } else {
        primitive.descriptor = dnnl::vanilla_rnn_forward::primitive_desc(
            cpuEngine(), kind, dnnl::algorithm::eltwise_tanh, direction, input, first, weights, recurrence,
            biases, all, state, request.attributes);
    }
    return primitive;
}

} // namespace ty::cpu::onednn
