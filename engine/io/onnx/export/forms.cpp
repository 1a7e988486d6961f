// Rewrites the attributes and input forms that our operators have beyond ONNX's into equivalent ONNX nodes.

#include "engine/io/onnx/export/draft.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/rules.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

/// These attributes affect only gradients, so export drops them.
constexpr std::array trainingAttributes{"propagate_back", "weight_penalty", "bias_penalty", "padding_index"};

int requireRank(const ExportDraft& draft, const Node& node) {
    const std::optional<int> rank = draft.rankAt(node, 0);
    if (!rank)
        fail("ONNX can express it only for an input whose rank is known before a run");
    return *rank;
}

void addOnStrings(ExportDraft& draft, const Node& node) {
    for (const int port : {0, 1}) {
        if (const auto type = draft.typeAt(node, port); type && type->element == ElementType::String)
            draft.replace(node.id, "StringConcat", node.inputs);
    }
}

void linearOnVector(ExportDraft& draft, const Node& node) {
    if (draft.rankAt(node, 0) != 1)
        return;
    const Source axes = draft.addWeight(node, "axes", Tensor::fromIntegers({0}));
    draft.graph.connect({node.id, 0}, draft.add(node, "Unsqueeze", {node.source(0), axes}));
    draft.eraseAttribute(node.id, "transA");
    draft.replace(node.id, "Squeeze", {draft.detach(node.id), axes});
}

void normWithoutScale(ExportDraft& draft, const Node& node) {
    constexpr int meanPort = 3;
    for (const auto& [port, name, fill] : {std::tuple(1, "weight", 1.0), std::tuple(2, "bias", 0.0)}) {
        if (node.hasInput(port))
            continue;
        const TensorType* mean = draft.exactTypeAt(node, meanPort);
        if (!mean || !isConcrete(*mean))
            fail("ONNX needs a {} for each channel, and their number is not known before a run", name);
        const Tensor neutral = Tensor::generate(mean->element, toExtents(mean->shape),
                                                [value = fill](std::int64_t) { return value; });
        draft.graph.connect({node.id, port}, draft.addWeight(node, name, neutral));
    }
}

/// Removes a Dropout, or replaces it with its scale factor. A Dropout stays if it is active in inference too,
/// or if its mask is read.
void dropoutInInference(ExportDraft& draft, const Node& node) {
    const Tensor* mode = draft.constantAt(node, 2);
    const bool isOff = !node.hasInput(2) || (mode && mode->size() == 1 && mode->at(0) == 0);
    const bool hasMask = node.outputCount() > 1 && !Readers(draft.graph).of({node.id, 1}).empty();
    const bool scalesUp = integerOr(node, "scale", 1) != 0;
    if (!isOff || hasMask) {
        if (!scalesUp)
            fail("ONNX's Dropout always scales up while it drops; switch on Scale up");
        return;
    }
    if (scalesUp) {
        draft.replace(node.id, "Identity", {node.source(0)});
        bypass(draft.graph, {node.id});
        return;
    }
    const Tensor* ratio = draft.constantAt(node, 1);
    if (node.hasInput(1) && !ratio)
        fail("without Scale up, its ratio must be a constant");
    const auto* stated = attributeOf<float>(node, "ratio");
    const double kept = 1 - (ratio ? ratio->at(0) : stated ? *stated : 0.5);
    draft.replace(node.id, "Mul", {node.source(0), draft.numberLikeInput(node, "kept", kept)});
}

void poolWithoutDividing(ExportDraft& draft, const Node& node) {
    if (integerOr(node, "divide", 1) != 0)
        return;
    if (const auto* kernel = attributeOf<Integers>(node, "kernel_shape")) {
        const Source size = draft.numberLikeInput(node, "size", static_cast<double>(elementCount(*kernel)));
        draft.eraseAttribute(node.id, "divide");
        draft.replace(node.id, "Mul", {draft.detach(node.id), size});
        return;
    }
    Integers axes(std::max(requireRank(draft, node) - 2, 0));
    std::iota(axes.begin(), axes.end(), 2);
    draft.replace(node.id, "ReduceSum",
                  {node.source(0), draft.addWeight(node, "axes", Tensor::fromIntegers(axes))});
}

void squeezeKeepingBatch(ExportDraft& draft, const Node& node) {
    if (integerOr(node, "keep_batch", 0) == 0)
        return;
    const Tensor* given = draft.constantAt(node, 1);
    const auto* stated = attributeOf<Integers>(node, "axes");
    draft.eraseAttribute(node.id, "keep_batch");
    if (given ? given->size() > 0 : node.hasInput(1) || (stated && !stated->empty()))
        return;
    const TensorType* type = draft.exactTypeAt(node, 0);
    if (!type || !std::ranges::all_of(type->shape | std::views::drop(1), &Dim::isKnown))
        fail("ONNX cannot keep the batch while it squeezes axes of open size; name the axes");
    Integers axes;
    for (int axis = 1; axis < type->rank(); ++axis) {
        if (type->shape[axis] == Dim(1))
            axes.push_back(axis);
    }
    if (axes.empty())
        draft.replace(node.id, "Identity", {node.source(0)});
    else
        draft.replace(node.id, "Squeeze",
                      {node.source(0), draft.addWeight(node, "axes", Tensor::fromIntegers(axes))});
}

/// ONNX Runtime's LRN takes only inputs of rank 4 and odd sizes. For other cases, the mean of squares is
/// computed with an AveragePool along the channels.
void responseNormByPooling(ExportDraft& draft, const Node& node) {
    const std::int64_t size = integerOr(node, "size", 1);
    if (isImported(node) || (size % 2 == 1 && draft.rankAt(node, 0) == 4))
        return;
    const NodeContext settings(node, *draft.registry->find(node), {});
    const auto setting = [&](const std::string& name) {
        return draft.numberLikeInput(node, name, settings.real(name));
    };
    const Source x = node.source(0);
    const Source axes = draft.addWeight(node, "axes", Tensor::fromIntegers({1}));
    const Value rows = draft.add(
        node, "Reshape",
        {draft.add(node, "Mul", {x, x}), draft.addWeight(node, "rows", Tensor::fromIntegers({0, 0, -1}))});
    const Value pooled = draft.add(node, "AveragePool", {draft.add(node, "Unsqueeze", {rows, axes})},
                                   {{"kernel_shape", Integers{size, 1}},
                                    {"pads", Integers{(size - 1) / 2, 0, size / 2, 0}},
                                    {"count_include_pad", std::int64_t{1}}});
    const Value mean = draft.add(node, "Reshape", {pooled, draft.add(node, "Shape", {x})});
    const Value base =
        draft.add(node, "Add", {draft.add(node, "Mul", {mean, setting("alpha")}), setting("bias")});
    draft.replace(node.id, "Div", {x, draft.add(node, "Pow", {base, setting("beta")})});
}

/// ONNX's Celu takes only f32.
void celuAsElu(ExportDraft& draft, const Node& node) {
    if (const auto type = draft.typeAt(node, 0); !type || type->element == ElementType::F32)
        return;
    const auto* stated = attributeOf<float>(node, "alpha");
    const Source alpha = draft.numberLikeInput(node, "alpha", stated ? *stated : 1);
    draft.replace(node.id, "Mul",
                  {draft.add(node, "Elu", {draft.add(node, "Div", {node.source(0), alpha})}), alpha});
}

void checkImageDecoder(ExportDraft& draft, const Node& node) {
    const auto* format = attributeOf<std::string>(node, "pixel_format");
    if (const auto type = draft.typeAt(node, 0); type && type->element == ElementType::String)
        fail("ONNX decodes an image from a list of u8, but not from a string");
    if (integerOr(node, "all_frames", 0) != 0)
        fail("ONNX decodes only an image's first frame; switch off All frames");
    if (format && *format == "Stored")
        fail("ONNX cannot keep an image's own channels; choose RGB, BGR or Grayscale");
}

void warnOfPrintedNumbers(ExportDraft& draft, const Node& node) {
    const std::optional<TensorType> type = draft.typeAt(node, 0);
    const bool prints = integerOr(node, "to", 0) == traitsOf(ElementType::String).onnxCode;
    if (prints && type && !isImported(node) && (isFloat(type->element) || type->element == ElementType::Bool))
        draft.warn(node, std::format(
                             "ONNX leaves open how {} is printed, so other runtimes may spell it differently",
                             nameOf(type->element)));
}

void embeddingAsGather(ExportDraft& draft, const Node& node) {
    draft.replace(node.id, "Gather", {node.source(1), node.source(0)});
}

void stopAsIdentity(ExportDraft& draft, const Node& node) { draft.replace(node.id, "Identity", node.inputs); }

void choiceAsHardmax(ExportDraft& draft, const Node& node) {
    draft.replace(node.id, "Hardmax", node.inputs, node.attributes);
}

using FormRewrite = void (*)(ExportDraft&, const Node&);

constexpr auto formRewrites = std::to_array<std::pair<OperatorName, FormRewrite>>({
    {"Add", addOnStrings},
    {"AveragePool", poolWithoutDividing},
    {"BatchNormalization", normWithoutScale},
    {"Cast", warnOfPrintedNumbers},
    {"Celu", celuAsElu},
    {"Dropout", dropoutInInference},
    {"Gemm", linearOnVector},
    {"GlobalAveragePool", poolWithoutDividing},
    {"ImageDecoder", checkImageDecoder},
    {"LRN", responseNormByPooling},
    {"Squeeze", squeezeKeepingBatch},
    {own::embedding, embeddingAsGather},
    {{ownDomain, "StopGradient"}, stopAsIdentity},
    {{ownDomain, "StraightThrough"}, choiceAsHardmax},
});

} // namespace

void rewriteOwnForms(ExportDraft& draft, NodeId id) {
    // ONNX's checker fails on this operator unless `axes` is stated.
    if (const Node& node = draft.graph.node(id);
        node.is("MeanVarianceNormalization") && !node.attributes.contains("axes"))
        draft.setAttribute(id, "axes", Integers{0, 2, 3});
    if (!draft.registry->find(draft.graph.node(id)))
        return;
    for (const char* name : trainingAttributes)
        draft.eraseAttribute(id, name);
    const Node node = draft.graph.node(id);
    for (const auto& [op, rewrite] : formRewrites) {
        if (node.is(op))
            rewrite(draft, node);
    }
}

} // namespace ty
