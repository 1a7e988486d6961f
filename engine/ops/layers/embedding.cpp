// A table of learned vectors. It is ONNX's Gather with its inputs swapped, so that the ids come in on the
// wire.

#include "engine/ops/common/rules.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <numbers>

namespace ty::ops {
namespace {

Types inferEmbedding(const NodeContext& context) {
    if (context.element() != ElementType::I64 && context.element() != ElementType::I32)
        failAt(0, "expected ids of i64 or i32, got {}; drop text on the window, or set the Input's Type",
               nameOf(context.element()));
    if (context.type(1).rank() != 2 || !isFloat(context.element(1)))
        failAt(1, "expected a matrix of floats, got {}", toString(context.type(1)));
    TensorType result{context.element(1), context.shape(0)};
    result.shape.push_back(context.shape(1)[1]);
    return {result};
}

/// Calls `visit(row, place)` with the first element of each id's row in the table, and of its place in the
/// result.
auto rowWalkOf(const NodeContext& context) {
    return [count = elementCount(context.extents(0)), table = context.extents(1),
            element = context.element()](const std::byte* ids, const auto& visit) {
        for (std::int64_t at = 0; at < count; ++at)
            visit(resolveIndex(loadIndex(element, ids, at), table[0]) * table[1], at * table[1]);
    };
}

Kernel embeddingKernel(const NodeContext& context) {
    return [walk = rowWalkOf(context), width = context.extents(1)[1],
            size = static_cast<std::int64_t>(bytesOf(context.element(1)))](const KernelBuffers& buffers) {
        walk(buffers.inputs[0], [&](std::int64_t row, std::int64_t place) {
            std::copy_n(buffers.inputs[1] + row * size, width * size, buffers.outputs[0] + place * size);
        });
    };
}

BackwardKernel embeddingBackward(const NodeContext& context) {
    return withFloatType(context.element(1), [&]<class T>(T) -> BackwardKernel {
        return [walk = rowWalkOf(context), width = context.extents(1)[1]](const BackwardBuffers& buffers) {
            walk(buffers.inputs[0], [&](std::int64_t row, std::int64_t place) {
                T* sums = buffers.gradient<T>(1) + row;
                std::transform(sums, sums + width, buffers.gradOutput<T>() + place, sums, std::plus());
            });
        };
    });
}

AttributeSpec tableSide(std::string name, std::string label, int axis, std::int64_t initial,
                        std::string help) {
    return {.name = std::move(name),
            .label = std::move(label),
            .initial = initial,
            .measure = [axis](const NodeContext& context) -> Attribute {
                return context.shape(1).at(axis).size();
            },
            .help = std::move(help)};
}

} // namespace

void addEmbedding(Registry& registry) {
    registry.add({
        .type = "Embedding",
        .domain = std::string(ownDomain),
        .title = "Embedding",
        .namePrefix = "embedding",
        .category = Category::Layers,
        .aliases = {"LookupTable", "word vectors", "tokens"},
        .help = "Gives each token id its own learned vector, along a new last axis.",
        .inputs = {{"ids"}, parameterPort("weight")},
        .attributes = {tableSide("vocabulary", "Vocabulary", 0, 256,
                                 "How many ids there are. Text data sets it."),
                       tableSide("units", "Units", 1, 32, "The length of each vector.")},
        .infer = inferEmbedding,
        .kernel = embeddingKernel,
        .parameters =
            [](const NodeContext& context) {
                const Extents extents{positive(context, "vocabulary"), positive(context, "units")};
                return std::vector<ParameterSpec>{{1, extents, 0, std::numbers::sqrt3}};
            },
        .channels =
            [](ChannelLinks& links) {
                links.tie(links.input(1, 1), links.output(0, -1));
                links.countInAttribute(links.output(0, -1), "units");
            },
        .summary =
            [](const NodeContext& context) {
                return std::format("{} ids → {}", context.integer("vocabulary"), context.integer("units"));
            },
        .gradient = [](GradientBuilder& builder) { builder.giveByKernel({1}, {.inputs = {0}}); },
        .backward = embeddingBackward,
    });
}

} // namespace ty::ops
