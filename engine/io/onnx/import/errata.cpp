#include "engine/io/onnx/import/errata.h"

#include <algorithm>
#include <onnx/defs/parser.h>
#include <stdexcept>

namespace ty {
namespace {

/// Inserts the nodes in `text` between the producer of `value` and its readers. The inserted nodes read the
/// original as `value` + "Raw", and must produce `value`.
void insertAfter(onnx::FunctionProto& body, const std::string& value, const char* text) {
    auto& nodes = *body.mutable_node();
    const auto producer = std::find_if(nodes.begin(), nodes.end(), [&](const onnx::NodeProto& node) {
        return node.output_size() == 1 && node.output(0) == value;
    });
    onnx::NodeList added;
    if (producer == nodes.end() || !onnx::OnnxParser::Parse(added, text).IsOK())
        throw std::logic_error("ONNX's function body has no value " + value);
    producer->set_output(0, value + "Raw");
    const auto place = producer - nodes.begin() + 1;
    nodes.MergeFrom(added);
    std::rotate(nodes.pointer_begin() + place, nodes.pointer_end() - added.size(), nodes.pointer_end());
}

/// A query whose keys are all masked gives zeros, not NaN. Such a row is unmasked and its result multiplied
/// by zero, so that a real NaN still shows, and the products and the Softmax still fuse.
void zeroFullyMaskedRows(const onnx::NodeProto& node, onnx::FunctionProto& body) {
    insertAfter(body, "AttnBiasT", R"({
        KeyAxis = Constant <value = int64[1] {-1}> ()
        LargestBias = ReduceMax(AttnBiasTRaw, KeyAxis)
        IsRowMasked = IsInf <detect_positive = 0> (LargestBias)
        IsRowKept = Not(IsRowMasked)
        NoBiasFloat = Constant <value = float {0}> ()
        NoBias = CastLike(NoBiasFloat, AttnBiasTRaw)
        AttnBiasT = Where(IsRowMasked, NoBias, AttnBiasTRaw) })");
    insertAfter(body, "YPreReshape", R"({
        RowFactor = CastLike(IsRowKept, YPreReshapeRaw)
        YPreReshape = Mul(YPreReshapeRaw, RowFactor) })");

    constexpr int scoresPort = 3;
    if (node.output_size() <= scoresPort || node.output(scoresPort).empty())
        return;
    const auto mode =
        std::ranges::find(node.attribute(), "qk_matmul_output_mode", &onnx::AttributeProto::name);
    const std::int64_t outputMode = mode == node.attribute().end() ? 0 : mode->i();
    constexpr std::int64_t afterMask = 2;
    constexpr std::int64_t afterSoftmax = 3;
    if (outputMode == afterMask)
        insertAfter(body, "qk_matmul_output", R"({
            MaskedScore = CastLike(LargestBias, qk_matmul_outputRaw)
            qk_matmul_output = Where(IsRowMasked, MaskedScore, qk_matmul_outputRaw) })");
    else if (outputMode == afterSoftmax)
        insertAfter(body, "qk_matmul_output", R"({
            ScoreFactor = CastLike(IsRowKept, qk_matmul_outputRaw)
            qk_matmul_output = Mul(qk_matmul_outputRaw, ScoreFactor) })");
}

} // namespace

void applyErrata(const onnx::NodeProto& node, onnx::FunctionProto& body) {
    constexpr int maskPort = 3;
    constexpr int lengthsPort = 6;
    const auto has = [&](int port) { return port < node.input_size() && !node.input(port).empty(); };
    if (node.op_type() == "Attention" && (has(maskPort) || has(lengthsPort)))
        zeroFullyMaskedRows(node, body);
}

} // namespace ty
