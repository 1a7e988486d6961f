// Before: q = Reshape(MatMul(x, Wq) + bq);  k = Reshape(MatMul(x, Wk) + bk)
// After:  all = MatMul(x, [Wq Wk]) + [bq bk];  q = Reshape(Slice(all));  k = Reshape(Slice(all))
//
// One wide product divides among threads better than several narrow ones, and the slices are views.

#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

/// A product by constant weights, and the Add of its bias if it has one.
struct Projection {
    const Node* product = nullptr;
    const Node* last = nullptr;
    Tensor weights;
    std::optional<Tensor> bias;
};

/// Empty if the node is none, or if something other than a change of shape follows, which could be fused with
/// it.
std::optional<Projection> projectionAt(const Rewriter& rewriter, const Node& node) {
    const Tensor* weights =
        rewriter.match(node, givesF32("MatMul")) ? rewriter.boundTensor(node, 1) : nullptr;
    if (!weights || weights->extents().size() != 2 || weights->size() == 0 || !rewriter.isValid(node) ||
        node.feedsBackward || !node.gradientOf.empty())
        return std::nullopt;
    Projection projection{&node, &node, *weights};
    if (const Node* sum = rewriter.onlyReaderOf(node, "Add")) {
        const Tensor* bias = rewriter.boundTensor(*sum, portNotReading(*sum, node));
        if (!bias || bias->extents() != Extents{weights->extents()[1]})
            return std::nullopt;
        projection = {&node, sum, *weights, *bias};
    }
    const std::vector<InputRef>& readers = rewriter.readersOf(*projection.last);
    const bool isOnlyReshaped = !readers.empty() && std::ranges::all_of(readers, [&](const InputRef& reader) {
        return reader.port == 0 && rewriter.original().node(reader.node).is("Reshape");
    });
    return isOnlyReshaped ? std::optional(projection) : std::nullopt;
}

/// Joins tensors along their last axis. It is computed lazily, because after an edit its packed form is
/// usually still in the cache.
Tensor sideBySide(const std::vector<Tensor>& parts) {
    Extents extents = parts.front().extents();
    extents.back() = 0;
    std::string recipe = "side by side";
    for (const Tensor& part : parts) {
        extents.back() += part.extents().back();
        recipe += part.contentHash();
    }
    return Tensor::deferred(
        {ElementType::F32, toShape(extents)}, recipe, [parts, width = extents.back()](std::byte* data) {
            auto* first = reinterpret_cast<float*>(data);
            for (const Tensor& part : parts) {
                const Tensor values = part.unkept();
                const std::int64_t own = part.extents().back();
                for (std::int64_t row = 0; row < part.size() / own; ++row)
                    std::ranges::copy(values.values<float>().subspan(row * own, own), first + row * width);
                first += own;
            }
        });
}

std::set<NodeId> nodesBeforeLast(const Projection& projection) {
    return projection.bias ? std::set{projection.product->id} : std::set<NodeId>();
}

Value addWideProduct(Rewriter& rewriter, const std::vector<Projection>& projections) {
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    std::vector<NodeId> origins;
    for (const auto& [product, last, matrix, bias] : projections) {
        weights.push_back(matrix);
        std::ranges::copy(product->origins(), std::back_inserter(origins));
        if (bias) {
            biases.push_back(*bias);
            std::ranges::copy(last->origins(), std::back_inserter(origins));
        }
    }
    const Node& first = *projections.front().product;
    const NodeBuilder builder = rewriter.builderFor(first);
    const Value product =
        builder.add("merged", "MatMul", {first.source(0), builder.constant("merged", sideBySide(weights))});
    rewriter.update(product.node, [&](Node& node) { node.standsFor = origins; });
    return biases.empty()
               ? product
               : builder.add("biased", "Add", {product, builder.constant("biases", sideBySide(biases))});
}

} // namespace

void mergeProducts(Rewriter& rewriter, const Node& node) {
    constexpr std::size_t mostReaders = 8;
    const std::optional<Projection> own = node.wire(0) ? projectionAt(rewriter, node) : std::nullopt;
    if (!own || rewriter.arithmetic().precision != Precision::F32 ||
        rewriter.readersOf(*node.wire(0)).size() > mostReaders)
        return;
    std::vector<Projection> projections;
    for (const InputRef& reader : rewriter.readersOf(*node.wire(0))) {
        const std::optional<Projection> other = projectionAt(rewriter, rewriter.original().node(reader.node));
        if (other && other->bias.has_value() == own->bias.has_value())
            projections.push_back(*other);
    }
    if (projections.size() < 2)
        return;
    const Value all = addWideProduct(rewriter, projections);
    for (std::int64_t end = 0; const Projection& projection : projections) {
        const NodeBuilder builder = rewriter.builderFor(*projection.last);
        const auto index = [&](const char* name, std::int64_t value) {
            return builder.constant(name, Tensor::fromIntegers({value}));
        };
        const std::int64_t start = std::exchange(end, end + projection.weights.extents()[1]);
        rewriter.replace(
            *projection.last,
            builder.add("part", "Slice", {all, index("start", start), index("end", end), index("axis", -1)}),
            nodesBeforeLast(projection));
    }
}

} // namespace ty
