#include "engine/anatomy/finders.h"
#include "engine/ops/common/decoder_layers.h"

#include <algorithm>

namespace ty {
namespace {

/// Bounds each search, so that a graph of another kind costs little.
constexpr std::size_t mostNodesInBlock = 128;

struct OperatorPart {
    OperatorName op;
    PartKind kind;
    const char* title;
};

constexpr auto operatorParts = std::to_array<OperatorPart>({
    {"LayerNormalization", PartKind::Norm, "LayerNorm"},
    {"RMSNormalization", PartKind::Norm, "RMSNorm"},
    {"GroupNormalization", PartKind::Norm, "GroupNorm"},
    {"Gelu", PartKind::Activation, "GELU"},
    {own::scaledSilu, PartKind::Activation, "SiLU"},
    {"HardSwish", PartKind::Activation, "HardSwish"},
});

class BlockFinder {
public:
    BlockFinder(const Flow& flow, Anatomy& anatomy) : flow_(flow), anatomy_(anatomy) {}

    std::vector<Block> run() && {
        for (const NodeId id : flow_.order()) {
            const auto* part =
                std::ranges::find(operatorParts, flow_.node(id).operatorName(), &OperatorPart::op);
            if (part != operatorParts.end())
                anatomy_.enclose(
                    {id}, {part->kind, part->title, part->kind == PartKind::Norm ? Role::Norm : Role::Other});
        }
        for (const NodeId id : flow_.order()) {
            if (taken_.contains(id))
                continue;
            if (flow_.node(id).is("Softmax"))
                tryAttention(id);
            else if (flow_.node(id).is(ops::cached_attention::name))
                addCachedAttention(id);
            else if (flow_.isProjection(id))
                tryFeedForward(id);
        }
        return std::move(blocks_);
    }

private:
    bool isArithmetic(NodeId id) const {
        const Node& node = flow_.node(id);
        return node.is("Add") || node.is("Sub") || node.is("Mul") || node.is("Div");
    }

    bool cutsOut(NodeId id) const {
        const Node& node = flow_.node(id);
        return node.is("Slice") || node.is("Split") || node.is("Gather");
    }

    /// The nodes that lead to `last` from the projections before it, through nodes that `mayPass`.
    std::set<NodeId> fromProjectionsTo(NodeId last, const Flow::NodeTest& mayPass) const {
        std::set<NodeId> before{last};
        std::vector<NodeId> projections;
        for (std::vector pending = flow_.sourcesOf(last);
             !pending.empty() && before.size() < mostNodesInBlock;) {
            const NodeId id = pending.back();
            pending.pop_back();
            if (taken_.contains(id) || !(flow_.isProjection(id) || mayPass(id)) || !before.insert(id).second)
                continue;
            if (flow_.isProjection(id))
                projections.push_back(id);
            else
                std::ranges::copy(flow_.sourcesOf(id), std::back_inserter(pending));
        }
        std::set<NodeId> found;
        while (!projections.empty()) {
            const NodeId id = projections.back();
            projections.pop_back();
            if (before.contains(id) && found.insert(id).second)
                std::ranges::copy(flow_.readersOf(id), std::back_inserter(projections));
        }
        return found;
    }

    /// Adds the nodes that only finish this one's result, such as a bias or a Reshape, and returns the last.
    NodeId finish(NodeId last, std::set<NodeId>& members) const {
        for (std::optional<NodeId> next = flow_.soleReaderOf(last); next; next = flow_.soleReaderOf(last)) {
            if (flow_.sourcesOf(*next).size() > 1 || !(flow_.onlyCarries(*next) || isArithmetic(*next)))
                break;
            members.insert(last = *next);
        }
        return last;
    }

    void addBlock(std::set<NodeId> members, NodeId result, Part part) {
        // It takes in what only prepares its projections' input, such as a Reshape or a quantiser.
        for (std::vector pending(members.begin(), members.end()); !pending.empty();) {
            const std::vector<NodeId>& sources = flow_.sourcesOf(pending.back());
            pending.pop_back();
            for (const NodeId source : sources) {
                const bool isOwn = std::ranges::all_of(
                    flow_.readersOf(source), [&](NodeId reader) { return members.contains(reader); });
                if (isOwn && flow_.onlyCarries(source) && !flow_.isBoundary(source) &&
                    !taken_.contains(source) && members.insert(source).second)
                    pending.push_back(source);
            }
        }
        Extents weightCounts;
        for (const NodeId id : members) {
            if (const TensorType* weights = flow_.weightsOf(id); weights && isConcrete(*weights))
                weightCounts.push_back(elementCount(toExtents(weights->shape)));
        }
        std::ranges::sort(weightCounts);
        taken_.insert(members.begin(), members.end());
        blocks_.push_back({anatomy_.enclose(members, std::move(part)), result, std::move(weightCounts)});
    }

    void tryAttention(NodeId softmax) {
        const auto isProduct = [this](NodeId id) {
            return flow_.isProductOfFeatures(id) && !taken_.contains(id);
        };
        const std::optional<NodeId> scores = flow_.nearestBefore(softmax, isProduct);
        const std::optional<NodeId> mixture = flow_.nearestAfter(softmax, isProduct);
        if (!scores || !mixture)
            return;
        anatomy_.attentionMaps.push_back({softmax, 0});
        const std::set<NodeId> core = flow_.between(*scores, *mixture);
        std::set<NodeId> members = fromProjectionsTo(*mixture, [&](NodeId id) {
            return !flow_.isBoundary(id) && !flow_.weightsOf(id) &&
                   (core.contains(id) || !flow_.isProductOfFeatures(id));
        });
        for (const NodeId id : members)
            tryRotary(id, members);
        anatomy_.enclose(core, {PartKind::DotProduct, "Dot product"});
        members.insert(core.begin(), core.end());
        NodeId result = finish(*mixture, members);
        if (const std::optional<NodeId> out = flow_.soleReaderOf(result); out && flow_.isProjection(*out)) {
            members.insert(*out);
            result = finish(*out, members);
        }
        addBlock(std::move(members), result, {PartKind::Attention, "Attention", Role::Attention});
    }

    void addCachedAttention(NodeId attention) {
        anatomy_.attentionMaps.push_back({attention, ops::cached_attention::weightsPort});
        std::set<NodeId> members = fromProjectionsTo(attention, [&](NodeId id) {
            return flow_.onlyCarries(id) || isArithmetic(id) || anatomy_.around(id, PartKind::Norm);
        });
        members.insert(attention);
        NodeId result = attention;
        for (const NodeId out : flow_.readersOf(attention)) {
            if (flow_.isProjection(out) && members.insert(out).second)
                result = finish(out, members);
        }
        addBlock(std::move(members), result, {PartKind::Attention, "Attention", Role::Attention});
    }

    /// A rotation is spelt x·cos + [−x₂, x₁]·sin, or [x₁·cos − x₂·sin, x₂·cos + x₁·sin].
    void tryRotary(NodeId minus, const std::set<NodeId>& attention) {
        const bool negates = flow_.node(minus).is("Neg");
        const std::optional<NodeId> half =
            negates || flow_.node(minus).is("Sub")
                ? flow_.nearestBefore(minus, [&](NodeId id) { return cutsOut(id) && attention.contains(id); })
                : std::nullopt;
        std::optional<NodeId> last = minus;
        while (last && attention.contains(*last) && !flow_.node(*last).is(negates ? "Add" : "Concat"))
            last = flow_.soleReaderOf(*last);
        if (!half || !last || !attention.contains(*last) || flow_.sourcesOf(*half).empty())
            return;
        const NodeId whole = flow_.sourcesOf(*half)[0];
        std::set<NodeId> members = flow_.between(whole, *last);
        members.erase(whole);
        anatomy_.enclose(members, {PartKind::Rotary, "Rotary embedding"});
    }

    /// A feed-forward network is only one where its result is added to something, since a head may look
    /// alike.
    void tryFeedForward(NodeId down) {
        std::set<NodeId> members = fromProjectionsTo(down, [this](NodeId id) {
            return flow_.isElementwise(id) || flow_.onlyCarries(id) || cutsOut(id);
        });
        const auto activation = std::ranges::find_if(members, [this](NodeId id) {
            return flow_.isElementwise(id) && !isArithmetic(id) && !flow_.onlyCarries(id);
        });
        if (activation == members.end())
            return;
        const NodeId result = finish(down, members);
        const std::optional<NodeId> sum = flow_.soleReaderOf(result);
        if (!sum || !flow_.node(*sum).is("Add"))
            return;
        takeInGate(*activation);
        addBlock(std::move(members), result, {PartKind::FeedForward, "Feed-forward", Role::FeedForward});
    }

    void takeInGate(NodeId activation) {
        const std::optional<PartId> part = anatomy_.innermost(activation);
        const std::optional<NodeId> product = flow_.soleReaderOf(activation);
        if (!part || !product || !flow_.node(*product).is("Mul") || flow_.sourcesOf(*product).size() < 2)
            return;
        anatomy_.partOf[*product] = *part;
        anatomy_.parts[*part].title = flow_.node(activation).is("Gelu") ? "GEGLU" : "SwiGLU";
    }

    const Flow& flow_;
    Anatomy& anatomy_;
    std::vector<Block> blocks_;
    std::set<NodeId> taken_;
};

} // namespace

std::vector<Block> findBlocks(const Flow& flow, Anatomy& anatomy) { return BlockFinder(flow, anatomy).run(); }

} // namespace ty
