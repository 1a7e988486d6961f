#include "engine/prune/cutter.h"

#include "engine/anatomy/anatomy.h"
#include "engine/anatomy/residual_blocks.h"
#include "engine/backends/cpu/device.h"
#include "engine/ir/bodies.h"
#include "engine/prune/channel_removal.h"
#include "engine/prune/low_rank.h"
#include "engine/prune/pruner.h"
#include "engine/prune/refitting.h"
#include "engine/prune/smaller_input.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ty {

class Cutter::State {
public:
    State(Graph given, const Registry& operators)
        : graph(std::move(given)), registry(operators), pruner(graph, operators) {}

    NodeId nodeOf(const Cut& cut) const {
        const Node* node = graph.findNode(cut.node);
        if (!node)
            fail("there is no node named {}", cut.node);
        return node->id;
    }

    const ChannelLayer& layerOf(const Cut& cut) const {
        const auto layer = pruner.channels().layers().find(nodeOf(cut));
        if (layer == pruner.channels().layers().end())
            fail("{} is no convolution, linear layer or product with a matrix of floats", cut.node);
        return layer->second;
    }

    const std::vector<ResidualBlock>& blocks() const {
        if (!blocks_)
            blocks_ = residualBlocksOf(graph, registry);
        return *blocks_;
    }

    std::optional<PartId> partAround(NodeId id, PartKind kind) const {
        if (!anatomy_)
            anatomy_ = transformerAnatomyOf(graph, registry);
        return anatomy_->around(id, kind);
    }

    /// The blocks that have the node, or a part of its body. Of nested blocks, the inner comes first.
    std::vector<ResidualBlock> blocksAt(NodeId id) const {
        if (const auto own = std::ranges::find(blocks(), id, &ResidualBlock::sum); own != blocks().end())
            return {*own};
        const auto isAt = [&](NodeId member) { return member == id || ancestorIn(graph, id, member); };
        std::vector<ResidualBlock> found;
        std::ranges::copy_if(blocks(), std::back_inserter(found), [&](const ResidualBlock& block) {
            return isAt(block.sum) || std::ranges::any_of(block.branch, isAt);
        });
        return found;
    }

    std::vector<ResidualBlock> blocksOfLayerAt(NodeId id) const {
        std::set layers{partAround(id, PartKind::Layer)};
        for (const NodeId inner : graph.descendantsOf(id)) {
            if (!isInterface(graph.node(inner)))
                layers.insert(partAround(inner, PartKind::Layer));
        }
        layers.erase(std::nullopt);
        if (layers.size() != 1)
            fail("{} {} of a transformer", graph.node(id).name,
                 layers.empty() ? "is in no layer" : "holds several layers");
        std::vector<ResidualBlock> found = blocks();
        std::erase_if(found, [&](const ResidualBlock& block) {
            return !layers.contains(partAround(block.sum, PartKind::Layer));
        });
        if (found.empty())
            fail("the layer of {} has no residual block left", graph.node(id).name);
        return found;
    }

    /// One block, or those of a transformer's layer.
    std::vector<ResidualBlock> blocksOf(const Cut& cut) const {
        const NodeId id = nodeOf(cut);
        if (cut.kind == CutKind::Layer)
            return blocksOfLayerAt(id);
        const std::vector<ResidualBlock> found = blocksAt(id);
        if (found.empty())
            fail("{} is in no residual block, whose result is added to its own input", cut.node);
        const auto holds = [&](const ResidualBlock& block) {
            return ancestorIn(graph, id, block.sum).has_value();
        };
        if (const auto held = std::ranges::count_if(found, holds); held > 1)
            fail("{} holds {} residual blocks; choose a node in one of them", cut.node, held);
        return {found.front()};
    }

    bool hasHeads(const Coupling& coupling) const {
        return coupling.units < coupling.channels() && partAround(coupling.layer, PartKind::Attention);
    }

    Graph with(std::span<const Cut> cuts, bool refits) const {
        Graph result = graph;
        const RemovedChannels removed = channelsRemovedBy(cuts);
        if (refits)
            refitReaders(result, pruner.channels(), removed, pruner.grams());
        removeChannels(result, pruner.channels(), removed);
        for (const Cut& cut : cuts) {
            if (cut.kind == CutKind::LowRank)
                factorLayer(result, layerOf(cut), cut.amount, keptProducts(layerOf(cut).output, removed));
            else if (cut.kind == CutKind::Input)
                resizeAfterInput(result, registry, nodeOf(cut), cut.amount);
            else if (cut.kind == CutKind::Block || cut.kind == CutKind::Layer)
                std::ranges::for_each(blocksOf(cut), std::bind_front(bypassBlock, std::ref(result)));
        }
        return result;
    }

    void offerNarrowings(std::vector<Cut>& offers) const {
        for (const Coupling& coupling : pruner.channels().couplings()) {
            const std::string& name = graph.node(coupling.layer).name;
            if (const Integers counts = Pruner::fittingCounts(coupling); !counts.empty()) {
                const auto fromHalf = [&](std::int64_t count) {
                    return std::abs(2 * count - coupling.channels());
                };
                offers.push_back(
                    {CutKind::Channels, name, std::ranges::min(counts, {}, fromHalf), coupling.channels()});
            }
            for (std::int64_t head = 0; hasHeads(coupling) && head < coupling.units; ++head)
                offers.push_back({CutKind::Head, name, head, coupling.units});
        }
    }

    void offerBypasses(std::vector<Cut>& offers) const {
        std::map<PartId, NodeId> lastSums;
        for (const ResidualBlock& block : blocks()) {
            offers.push_back({CutKind::Block, graph.node(block.sum).name});
            if (const std::optional<PartId> layer = partAround(block.sum, PartKind::Layer))
                lastSums[*layer] = block.sum;
        }
        for (const NodeId sum : lastSums | std::views::values)
            offers.push_back({CutKind::Layer, graph.node(sum).name});
    }

    /// Two layers with nothing between them are factors already, and narrowing lowers their rank.
    void offerFactors(std::vector<Cut>& offers) const {
        const auto& layers = pruner.channels().layers();
        std::set<NodeId> factors;
        for (const NodeId id : layers | std::views::keys) {
            if (const Value* input = graph.node(id).wire(0); input && layers.contains(input->node))
                factors.insert({id, input->node});
        }
        const std::int64_t lanes = cpu::vectorLanes();
        for (const auto& [id, layer] : layers) {
            const double limit = factors.contains(id) ? 0 : breakEvenRank(graph, layer);
            const std::int64_t rank = std::llround(limit / 2 / static_cast<double>(lanes)) * lanes;
            if (rank > 0 && static_cast<double>(rank) < 0.7 * limit)
                offers.push_back({CutKind::LowRank, graph.node(id).name, rank});
        }
    }

    /// Strides divide a multiple of 4 evenly, and larger pictures go in larger steps.
    void offerSmallerInputs(std::vector<Cut>& offers) const {
        for (const Node* input : graph.nodesOf(own::input)) {
            const std::int64_t height =
                workingHeightOf(graph, pruner.channels().analysis(), input->id).value_or(0);
            const auto step = std::max<std::int64_t>(
                4, static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(height / 7)));
            if (const std::int64_t smaller = (height - 1) / step * step; smaller > 0)
                offers.push_back({CutKind::Input, input->name, smaller, height});
        }
    }

    Graph graph;
    const Registry& registry;
    Pruner pruner;

private:
    RemovedChannels channelsRemovedBy(std::span<const Cut> cuts) const {
        RemovedChannels removed;
        std::set<ChannelAxis> counted;
        for (const Cut& cut : cuts) {
            if (cut.kind != CutKind::Channels && cut.kind != CutKind::Head)
                continue;
            const Coupling& coupling = pruner.couplingOf(layerOf(cut).id);
            if (cut.kind == CutKind::Head && !hasHeads(coupling))
                fail("{} is no projection of an attention with several heads", cut.node);
            if (counted.contains(coupling.own) ||
                (cut.kind == CutKind::Channels && removed.contains(coupling.own)))
                fail("the channels of {} are coupled to those of another cut; give only one of them",
                     cut.node);
            if (cut.kind == CutKind::Head) {
                pruner.removeUnit(coupling.layer, cut.amount, removed);
                continue;
            }
            pruner.keepChannels(coupling.layer, cut.amount, removed);
            for (const ChannelAxis& axis : coupling.unitAt | std::views::keys)
                counted.insert(axis);
        }
        return removed;
    }

    FloatMatrix keptProducts(const ChannelAxis& axis, const RemovedChannels& removed) const {
        const auto gram = pruner.grams().find(axis);
        if (gram == pruner.grams().end())
            return {};
        const FloatMatrix& products = gram->second.products;
        Integers kept;
        for (std::int64_t at = 0; at < products.rows(); ++at) {
            if (!removed.contains(axis) || !removed.at(axis)[at])
                kept.push_back(at);
        }
        return products(kept, kept);
    }

    mutable std::optional<std::vector<ResidualBlock>> blocks_;
    mutable std::optional<Anatomy> anatomy_;
};

Cutter::Cutter(Graph graph, const Registry& registry)
    : state_(std::make_unique<State>(std::move(graph), registry)) {}
Cutter::Cutter(Cutter&&) noexcept = default;
Cutter::~Cutter() = default;

const Graph& Cutter::graph() const { return state_->graph; }
Graph Cutter::with(std::span<const Cut> cuts) const { return state_->with(cuts, true); }
Graph Cutter::shapedBy(std::span<const Cut> cuts) const { return state_->with(cuts, false); }

std::vector<Cut> Cutter::offers(const std::set<CutKind>& kinds) const {
    std::vector<Cut> cuts;
    for (const auto offer :
         {&State::offerNarrowings, &State::offerBypasses, &State::offerFactors, &State::offerSmallerInputs})
        (*state_.*offer)(cuts);
    std::erase_if(cuts, [&](const Cut& cut) { return !kinds.contains(cut.kind); });
    return cuts;
}

void Cutter::measure(std::span<const Cut> cuts, const SampleRuns& runs, const RunSettings& settings,
                     double seconds) {
    Pruner& pruner = state_->pruner;
    std::set<ChannelAxis> axes;
    for (const Cut& cut : cuts) {
        if (cut.kind == CutKind::LowRank)
            axes.insert(state_->layerOf(cut).output);
        if (cut.kind != CutKind::Channels && cut.kind != CutKind::Head)
            continue;
        for (const ChannelLayer& reader :
             readersOf(pruner.channels(), pruner.couplingOf(state_->layerOf(cut).id)))
            axes.insert(reader.input);
    }
    pruner.setGrams(measureGrams(pruner.channels(), axes, runs, settings, seconds));
}

std::vector<NarrowingStep> Cutter::stepsTo(const Cut& narrowing) const {
    return state_->pruner.stepsTo(state_->layerOf(narrowing).id, narrowing.amount);
}

bool Cutter::interfere(const Cut& one, const Cut& other) const {
    const auto narrows = [&](const Cut& narrowing, const Cut& cut) {
        if (narrowing.kind != CutKind::Channels ||
            (cut.kind != CutKind::Channels && cut.kind != CutKind::LowRank))
            return false;
        const auto& axes = state_->pruner.couplingOf(state_->layerOf(narrowing).id).unitAt;
        const ChannelLayer& layer = state_->layerOf(cut);
        return axes.contains(layer.output) || (cut.kind == CutKind::LowRank && axes.contains(layer.input));
    };
    return (one.kind != other.kind || one.node != other.node) && (narrows(one, other) || narrows(other, one));
}

std::set<NodeId> Cutter::nodesOf(const Cut& cut) const {
    std::set<NodeId> ids{state_->nodeOf(cut)};
    if (cut.kind == CutKind::Block || cut.kind == CutKind::Layer) {
        for (const ResidualBlock& block : state_->blocksOf(cut)) {
            ids.insert(block.sum);
            ids.insert(block.branch.begin(), block.branch.end());
        }
    } else if (cut.kind == CutKind::Channels || cut.kind == CutKind::Head) {
        const Coupling& coupling = state_->pruner.couplingOf(state_->layerOf(cut).id);
        for (const auto& [id, layer] : state_->pruner.channels().layers()) {
            if (coupling.unitAt.contains(layer.output))
                ids.insert(id);
        }
    }
    return ids;
}

} // namespace ty
