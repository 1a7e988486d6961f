// A layer is a stretch of the residual stream, to which attention and then a feed-forward network add.
#include "engine/anatomy/finders.h"

#include <algorithm>
#include <format>

namespace ty {
namespace {

class LayerFinder {
public:
    LayerFinder(const Flow& flow, const std::vector<Block>& blocks, Anatomy& anatomy)
        : flow_(flow), anatomy_(anatomy) {
        for (const Block& block : blocks)
            blockEndingIn_[block.result] = &block;
        for (const Block& block : blocks) {
            if (kindOf(block) == PartKind::FeedForward)
                tryLayer(block);
        }
    }

    std::vector<LayerRun> run() {
        std::vector<LayerRun> found;
        for (const std::vector<Layer>& layers : runs_) {
            found.push_back({layers.front().input, layers.back().result});
            for (auto first = layers.begin(); first != layers.end();) {
                const auto end = std::find_if(first, layers.end(), [&](const Layer& layer) {
                    return layer.weightCounts != first->weightCounts;
                });
                std::set<NodeId> results;
                for (; first != end; ++first)
                    results.insert(first->result);
                if (results.size() > 1)
                    anatomy_.enclose(results, {PartKind::Stack, "Layers"});
            }
        }
        return found;
    }

private:
    struct Layer {
        NodeId input{};
        NodeId result{};
        Extents weightCounts;
    };

    /// A sum of the stream and the results of blocks.
    struct Residual {
        NodeId sum{};
        NodeId stream{};
        std::vector<const Block*> blocks;
    };

    PartKind kindOf(const Block& block) const { return anatomy_.parts[block.part].kind; }
    bool isNorm(NodeId id) const { return anatomy_.around(id, PartKind::Norm).has_value(); }
    bool isInLayer(NodeId id) const { return anatomy_.around(id, PartKind::Layer).has_value(); }

    /// The blocks whose result, or whose sum, this node is. Some models run attention and feed-forward side
    /// by side.
    std::vector<const Block*> blocksIn(NodeId id) const {
        if (blockEndingIn_.contains(id))
            return {blockEndingIn_.at(id)};
        const std::vector<NodeId>& terms = flow_.sourcesOf(id);
        if (flow_.node(id).is("Add") && terms.size() == 2 && blockEndingIn_.contains(terms[0]) &&
            blockEndingIn_.contains(terms[1]))
            return {blockEndingIn_.at(terms[0]), blockEndingIn_.at(terms[1])};
        return {};
    }

    std::optional<Residual> residualAt(NodeId sum) const {
        const std::vector<NodeId>& terms = flow_.sourcesOf(sum);
        if (!flow_.node(sum).is("Add") || terms.size() != 2 || isInLayer(sum) ||
            blocksIn(terms[0]).empty() == blocksIn(terms[1]).empty())
            return std::nullopt;
        const int stream = blocksIn(terms[0]).empty() ? 0 : 1;
        return Residual{sum, terms[stream], blocksIn(terms[1 - stream])};
    }

    /// The residuals that end in this one, the last first. The norms may be between them, as in BERT.
    std::vector<Residual> residualsUpTo(NodeId sum) const {
        std::vector<Residual> residuals;
        for (std::optional<Residual> residual = residualAt(sum); residual;) {
            NodeId before = flow_.originOf(residuals.emplace_back(*residual).stream);
            if (isNorm(before) && !flow_.sourcesOf(before).empty())
                before = flow_.originOf(flow_.sourcesOf(before)[0]);
            residual = residualAt(before);
            // A feed-forward network ends the layer before, even if that has no attention.
            if (residual && std::ranges::any_of(residual->blocks, [this](const Block* block) {
                    return kindOf(*block) == PartKind::FeedForward;
                }))
                break;
        }
        return residuals;
    }

    /// A layer that has its norms after its sums ends with one.
    NodeId resultOf(const Residual& last) const {
        std::optional<NodeId> next = flow_.soleReaderOf(last.sum);
        while (next && flow_.onlyCarries(*next))
            next = flow_.soleReaderOf(*next);
        return next && isNorm(*next) && isNorm(flow_.originOf(last.stream)) ? *next : last.sum;
    }

    void tryLayer(const Block& feedForward) {
        std::optional<NodeId> sum = flow_.soleReaderOf(feedForward.result);
        if (sum && !blocksIn(*sum).empty())
            sum = flow_.soleReaderOf(*sum);
        const std::vector<Residual> residuals = sum ? residualsUpTo(*sum) : std::vector<Residual>();
        std::vector<const Block*> blocks;
        for (const Residual& residual : residuals | std::views::reverse)
            std::ranges::copy(residual.blocks, std::back_inserter(blocks));
        if (std::ranges::none_of(
                blocks, [this](const Block* block) { return kindOf(*block) == PartKind::Attention; }))
            return;

        Layer layer{flow_.originOf(residuals.back().stream), resultOf(residuals.front())};
        // A Reshape or Cast in front of the first layer finishes the embedding.
        if (const std::optional<NodeId> next = flow_.soleReaderOf(layer.input);
            next == residuals.back().stream &&
            (flow_.node(*next).is("Reshape") || flow_.node(*next).is("Cast")) &&
            !runEndingIn_.contains(layer.input))
            layer.input = *next;
        std::set<NodeId> members = flow_.between(layer.input, layer.result);
        members.erase(layer.input);
        if (std::ranges::any_of(members, [this](NodeId id) { return isInLayer(id); }))
            return;
        for (const Residual& residual : residuals)
            anatomy_.enclose({residual.sum},
                             {PartKind::Residual, "Residual", anatomy_.parts[residual.blocks[0]->part].role});
        for (bool hasAttended = false; const Block* block : blocks) {
            std::ranges::copy(block->weightCounts, std::back_inserter(layer.weightCounts));
            if (kindOf(*block) == PartKind::Attention && std::exchange(hasAttended, true))
                anatomy_.parts[block->part].title = crossAttentionTitle;
        }
        const auto [before, isFirst] = runEndingIn_.try_emplace(layer.input, runs_.size());
        const std::size_t index = runEndingIn_.extract(before).mapped();
        std::vector<Layer>& layers = isFirst ? runs_.emplace_back() : runs_[index];
        anatomy_.enclose(members, {PartKind::Layer, std::format("Layer {}", layers.size())});
        runEndingIn_[layer.result] = index;
        layers.push_back(std::move(layer));
    }

    const Flow& flow_;
    Anatomy& anatomy_;
    std::map<NodeId, const Block*> blockEndingIn_;
    std::vector<std::vector<Layer>> runs_;
    std::map<NodeId, std::size_t> runEndingIn_;
};

} // namespace

std::vector<LayerRun> findLayers(const Flow& flow, const std::vector<Block>& blocks, Anatomy& anatomy) {
    return LayerFinder(flow, blocks, anatomy).run();
}

} // namespace ty
