#include "engine/anatomy/residual_blocks.h"

#include "engine/analysis/analysis.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

class ResidualFinder {
public:
    ResidualFinder(Graph graph, const Registry& registry) : flat_(std::move(graph)), registry_(registry) {
        inlineModules(flat_);
        analysis_ = analyze(flat_, registry);
        places_.resize(flat_.indexLimit());
        for (std::size_t place = 0; const NodeId id : analysis_.order)
            places_[indexOf(id)] = place++;
    }

    std::vector<ResidualBlock> blocks() const {
        std::vector<ResidualBlock> found;
        for (const NodeId id : analysis_.order) {
            const Node& node = flat_.node(id);
            if ((!node.is("Add") && !node.is("Sum")) || node.inputCount() != 2 || !node.wire(0) ||
                !node.wire(1) || isBypassed(node))
                continue;
            for (const int skipPort : {0, 1}) {
                if (std::optional<ResidualBlock> block = blockAt(node, skipPort))
                    found.push_back(std::move(*block));
            }
        }
        return found;
    }

private:
    std::optional<ResidualBlock> blockAt(const Node& sum, int skipPort) const {
        const ValueFacts* skipped = analysis_.factsOf(*sum.wire(skipPort));
        const ValueFacts* result = analysis_.factsOf({sum.id, 0});
        if (skipped && result &&
            !std::ranges::equal(skipped->type.shape, result->type.shape, {}, &Dim::size, &Dim::size))
            return std::nullopt;
        ResidualBlock block{sum.id, skipPort,
                            nodesBetween(originOf(*sum.wire(skipPort)), sum.wire(1 - skipPort)->node)};
        const bool hasLayer = std::ranges::any_of(block.branch, [&](NodeId id) {
            const Traits& traits = registry_.traitsOf(flat_.node(id));
            return traits.isConvolution() || traits.layer == LayerKind::MatrixProduct;
        });
        return hasLayer ? std::optional(std::move(block)) : std::nullopt;
    }

    Value originOf(Value value) const {
        while (registry_.traitsOf(flat_.node(value.node)).isIdentity && flat_.node(value.node).wire(0))
            value = *flat_.node(value.node).wire(0);
        return value;
    }

    /// The nodes on any path from the value to `last`.
    std::set<NodeId> nodesBetween(Value first, NodeId last) const {
        std::set<NodeId> downstream;
        const std::size_t end = places_[indexOf(last)];
        for (std::size_t place = places_[indexOf(first.node)] + 1; place <= end; ++place) {
            const NodeId id = analysis_.order[place];
            if (std::ranges::any_of(flat_.node(id).wires(), [&](Value wire) {
                    return wire == first || downstream.contains(wire.node);
                }))
                downstream.insert(id);
        }
        std::set<NodeId> between;
        for (std::vector pending{last}; !pending.empty();) {
            const NodeId id = pending.back();
            pending.pop_back();
            if (downstream.contains(id) && between.insert(id).second)
                std::ranges::transform(flat_.node(id).wires(), std::back_inserter(pending), &Value::node);
        }
        return between;
    }

    Graph flat_;
    const Registry& registry_;
    Analysis analysis_;
    std::vector<std::size_t> places_; ///< Each node's place in the order, by its index.
};

} // namespace

std::vector<ResidualBlock> residualBlocksOf(const Graph& graph, const Registry& registry) {
    std::vector<ResidualBlock> blocks = ResidualFinder(graph, registry).blocks();
    // The output port of the module before a block would make that module a part of it.
    for (ResidualBlock& block : blocks)
        std::erase_if(block.branch,
                      [&](NodeId id) { return !graph.contains(id) || isInterface(graph.node(id)); });
    return blocks;
}

void bypassBlock(Graph& graph, const ResidualBlock& block) {
    if (isBypassed(graph.node(block.sum)))
        return;
    if (block.skipPort == 1) // A bypass passes on the first input.
        graph.update(block.sum, [](Node& sum) { std::swap(sum.inputs[0], sum.inputs[1]); });
    setBypassed(graph, block.sum, true);
}

} // namespace ty
