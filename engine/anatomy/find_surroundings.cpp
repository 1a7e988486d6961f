#include "engine/anatomy/finders.h"

#include <algorithm>

namespace ty {
namespace {

// With more convolutions or linear layers than these, it is a network of its own, as DETR's ResNet is.
constexpr int mostLayersInEmbedding = 2;
constexpr int mostLayersInHead = 8;

class SurroundingsFinder {
public:
    SurroundingsFinder(const Flow& flow, const Graph& recognised, Anatomy& anatomy)
        : flow_(flow),
          recognised_(recognised),
          anatomy_(anatomy),
          producers_(flow.graph().indexLimit()),
          users_(producers_.size()) {
        for (const NodeId id : flow.order()) {
            for (const Value& wire : flow.node(id).wires()) {
                producers_[indexOf(id)].push_back(wire.node);
                users_[indexOf(wire.node)].push_back(id);
            }
            if (flow.weightsOf(id) || std::ranges::any_of(flow.sourcesOf(id), [this](NodeId source) {
                    return features_.contains(source);
                }))
                features_.insert(id);
            if (isInLayer(id) || std::ranges::any_of(producers_[indexOf(id)], [this](NodeId source) {
                    return afterLayers_.contains(source);
                }))
                afterLayers_.insert(id);
        }
    }

    void run(const std::vector<LayerRun>& runs) {
        for (const NodeId id : flow_.order() | std::views::reverse) {
            const std::optional<PartId> shared = recognised_.contains(id) ? std::nullopt : partOfAllUsers(id);
            if (shared && isOperator(*shared))
                anatomy_.partOf.emplace(id, *shared);
        }
        for (const LayerRun& layers : runs) {
            encloseAll({layers.input}, producers_, mostLayersInEmbedding,
                       {PartKind::Embedding, "Embedding", Role::Embedding});
            encloseAll(users_[indexOf(layers.result)], users_, mostLayersInHead,
                       {PartKind::Head, "Head", Role::Head});
        }
        for (const NodeId id : flow_.order()) {
            if (flow_.isBoundary(id) && holdsCache(id))
                anatomy_.cache.insert(id);
        }
        for (const NodeId id : flow_.order() | std::views::reverse) {
            if (anatomy_.innermost(id) || flow_.isBoundary(id) || users_[indexOf(id)].empty())
                continue;
            if (const std::optional<PartId> part = ownerOf(id))
                anatomy_.partOf[id] = *part;
        }
    }

private:
    using Neighbours = std::vector<std::vector<NodeId>>; ///< By node index, over every wire.

    bool isInLayer(NodeId id) const { return anatomy_.around(id, PartKind::Layer).has_value(); }

    /// Makes a part of all that lies this way, if no layer does. It then closes no cycle with another part.
    void encloseAll(std::vector<NodeId> pending, const Neighbours& way, int layersLeft, Part part) {
        std::set<NodeId> members;
        while (!pending.empty()) {
            const NodeId id = pending.back();
            pending.pop_back();
            if (flow_.isBoundary(id) || anatomy_.around(id, part.kind) || !members.insert(id).second)
                continue;
            layersLeft -= flow_.weightsOf(id) ? 1 : 0;
            if (isInLayer(id) || layersLeft < 0)
                return;
            std::ranges::copy(way[indexOf(id)], std::back_inserter(pending));
        }
        if (!members.empty())
            anatomy_.enclose(members, std::move(part));
    }

    bool holdsCache(NodeId id) const {
        const auto attentionAround = [this](NodeId other) {
            return anatomy_.around(other, PartKind::Attention);
        };
        if (flow_.node(id).is(own::output) || flow_.node(id).is(own::merge))
            return std::ranges::any_of(flow_.sourcesOf(id), [&](NodeId source) {
                return attentionAround(flow_.originOf(source)).has_value();
            });
        // Keys and values have an axis of heads. A mask may have one too, but every layer reads that.
        const ValueFacts* facts =
            flow_.node(id).outputs.empty() ? nullptr : flow_.analysis().factsOf({id, 0});
        const std::vector<NodeId>& readers = flow_.readersOf(id);
        return facts && facts->type.rank() >= 4 && isFloat(facts->type.element) && readers.size() <= 2 &&
               std::ranges::any_of(flow_.readersOf(id), [&](NodeId reader) {
                   return attentionAround(reader) || flow_.nearestAfter(reader, [&](NodeId later) {
                       return attentionAround(later).has_value();
                   });
               });
    }

    /// A norm or an activation takes in only what the compiler saw through, such as its constants and casts.
    bool isOperator(PartId part) const {
        return anatomy_.parts[part].kind == PartKind::Norm ||
               anatomy_.parts[part].kind == PartKind::Activation;
    }

    std::optional<PartId> outsideOperator(std::optional<PartId> part) const {
        return part && isOperator(*part) ? anatomy_.parts[*part].parent : part;
    }

    std::optional<PartId> partOfAllUsers(NodeId id) const {
        const std::vector<NodeId>& users = users_[indexOf(id)];
        std::optional<PartId> shared = users.empty() ? std::nullopt : anatomy_.innermost(users[0]);
        for (const NodeId user : users)
            shared = anatomy_.common(shared, anatomy_.innermost(user));
        return shared;
    }

    /// The readers have been given theirs already.
    std::optional<PartId> ownerOf(NodeId id) {
        const std::vector<NodeId>& users = users_[indexOf(id)];
        const std::optional<PartId> shared = outsideOperator(partOfAllUsers(id));
        const PartKind kind = shared ? anatomy_.parts[*shared].kind : PartKind::Stack;
        if (flow_.onlyCarries(id) && (kind == PartKind::Layer || kind == PartKind::Stack)) {
            if (const std::optional<PartId> before = anatomy_.innermost(flow_.sourcesOf(id)[0]))
                return before;
        }
        if (features_.contains(id) && !flow_.onlyCarries(id))
            return std::nullopt;
        if (kind != PartKind::Stack)
            return shared;

        const bool servesLayers = std::ranges::any_of(users, [this](NodeId user) {
            return isInLayer(user) || anatomy_.around(user, PartKind::Masks) || anatomy_.cache.contains(user);
        });
        if (!servesLayers || features_.contains(id))
            return std::nullopt;
        // What one layer works out for all stays in that layer, or the wires would form a cycle.
        return afterLayers_.contains(id) ? outsideOperator(partOfFirstLayersUsers(users)) : masksOf(id);
    }

    std::optional<PartId> partOfFirstLayersUsers(const std::vector<NodeId>& users) const {
        const std::optional<PartId> layer = anatomy_.around(users[0], PartKind::Layer);
        std::optional<PartId> shared = anatomy_.innermost(users[0]);
        for (const NodeId user : users) {
            if (layer && anatomy_.around(user, PartKind::Layer) == layer)
                shared = anatomy_.common(shared, anatomy_.innermost(user));
        }
        return shared;
    }

    /// Each branch has its own.
    PartId masksOf(NodeId id) {
        const auto [entry, isNew] = masks_.try_emplace(flow_.analysis().of(id).guard);
        if (isNew)
            entry->second = anatomy_.enclose({}, {PartKind::Masks, "Masks"});
        return entry->second;
    }

    const Flow& flow_;
    const Graph& recognised_;
    Anatomy& anatomy_;
    Neighbours producers_;
    Neighbours users_;
    std::set<NodeId>
        features_; ///< The nodes whose values follow from those of a convolution or linear layer.
    std::set<NodeId> afterLayers_;
    std::map<Guard, PartId> masks_;
};

} // namespace

void findSurroundings(const Flow& flow, const Graph& recognised, const std::vector<LayerRun>& runs,
                      Anatomy& anatomy) {
    SurroundingsFinder(flow, recognised, anatomy).run(runs);
}

} // namespace ty
