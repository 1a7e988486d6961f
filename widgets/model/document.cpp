#include "widgets/model/document.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/modules.h"
#include "engine/ir/parameters.h"
#include "engine/ir/verifier.h"
#include "engine/ops/builtin.h"
#include "widgets/model/layered_layout.h"

namespace ty::ui {

namespace {

/// A wire loses its bends when it gets another end, and takes them along when both its ends move alike.
void tidyBends(const Model& before, Model& model) {
    const auto sourceIn = [](const Graph& graph, Inlet inlet) {
        const Value* wire = graph.contains(inlet.node) ? graph.node(inlet.node).wire(inlet.port) : nullptr;
        return wire ? std::optional(*wire) : std::nullopt;
    };
    const auto shiftOf = [&](NodeId id) {
        const Position from = before.positions.at(id);
        const Position to = model.positions.at(id);
        return Position{to.x - from.x, to.y - from.y};
    };
    std::erase_if(model.bends, [&](const auto& entry) {
        const std::optional<Value> source = sourceIn(model.graph, entry.first);
        return entry.second.empty() || !source || source != sourceIn(before.graph, entry.first);
    });
    for (auto& [inlet, points] : model.bends) {
        const Position shift = shiftOf(inlet.node);
        if (shift != shiftOf(model.graph.node(inlet.node).wire(inlet.port)->node))
            continue;
        for (Position& point : points)
            point = {point.x + shift.x, point.y + shift.y};
    }
}

/// Forgets what was drawn for nodes that are gone, and draws a module's instances alike.
void tidyDrawing(const Model& before, Model& model) {
    const Graph& graph = model.graph;
    std::erase_if(model.positions, [&](const auto& entry) { return !graph.contains(entry.first); });
    std::erase_if(model.notes, [&](const auto& entry) {
        return entry.second.parent != topLevel && !graph.contains(entry.second.parent);
    });
    for (const auto& [id, position] : Patch::between(before, model).positions) {
        if (!position)
            continue;
        for (const NodeId twin : twinsOf(graph, id))
            model.positions[twin] = *position;
    }
    placeUnplaced(model);
    tidyBends(before, model);
}

/// Those whose parameters are not what they would be given afresh.
std::vector<NodeId> trainedAmong(const Graph& graph, std::vector<NodeId> ids) {
    std::erase_if(ids, [&](NodeId id) { return !graph.contains(id); });
    if (ids.empty())
        return ids;
    Graph fresh = graph;
    for (const NodeId id : ids) {
        for (int port = 0; port < graph.node(id).inputCount(); ++port) {
            const std::string* weight = graph.node(id).boundWeight(port);
            if (weight && graph.weights().at(*weight).role != WeightRole::Constant)
                fresh.connect({id, port}, {});
        }
    }
    fresh.removeUnusedWeights();
    fitParameters(fresh, builtinOperators());
    std::erase_if(ids, [&](NodeId id) {
        return std::ranges::all_of(std::views::iota(0, graph.node(id).inputCount()), [&](int port) {
            const Tensor* own = graph.boundTensor(graph.node(id), port);
            const Tensor* seeded = fresh.boundTensor(fresh.node(id), port);
            return !own || (seeded && *own == *seeded);
        });
    });
    return ids;
}

std::string sideEffectsNotice(const Graph& graph, const std::vector<BakedSize>& baked,
                              const std::vector<NodeId>& reset) {
    Texts sentences;
    if (const auto rewritten = std::ranges::count(baked, true, &BakedSize::isRewritten); !baked.empty())
        sentences.push_back(std::format(
            "The old size was in {}: {} rewritten, {} to check. The inspector has the list.",
            formatCount(std::ssize(baked), "constant"), rewritten, std::ssize(baked) - rewritten));
    if (!reset.empty())
        sentences.push_back(std::format(
            "The weights of {} changed shape and were reset. Undo brings them back.",
            reset.size() > 4 ? formatCount(std::ssize(reset), "layer")
                             : join(reset, ", ", [&](NodeId id) { return graph.node(id).name; })));
    return join(sentences, " ");
}

} // namespace

class Document::EditCommand : public QUndoCommand {
public:
    EditCommand(Document& document, const QString& title, Patch forward, Patch backward,
                std::vector<NodeId> losers)
        : QUndoCommand(title),
          document_(document),
          forward_(std::move(forward)),
          backward_(std::move(backward)),
          losers_(std::move(losers)) {}

    void redo() override {
        document_.lostWeights_.insert(losers_.begin(), losers_.end());
        document_.apply(forward_, text());
    }

    void undo() override {
        for (const NodeId id : losers_)
            document_.lostWeights_.extract(id);
        document_.apply(backward_, "undo " + text());
    }

private:
    Document& document_;
    Patch forward_;
    Patch backward_;
    std::vector<NodeId> losers_; ///< Of trained weights.
};

Position Document::positionOf(NodeId id) const {
    const auto found = model_.positions.find(id);
    return found == model_.positions.end() ? Position() : found->second;
}

const Operator* Document::operatorOf(NodeId id) const { return builtinOperators().find(graph().node(id)); }

NodeContext Document::contextOf(NodeId id) const {
    return ty::contextOf(graph(), builtinOperators(), analysis_, id);
}

void Document::replace(Model model) {
    Analysis analysis = analyze(model.graph, builtinOperators());
    replace(std::move(model), std::move(analysis));
}

void Document::replace(Model model, Analysis analysis) {
    select({});
    model_ = std::move(model);
    scope_ = topLevel;
    analysis_ = std::move(analysis);
    sizes_ = {};
    lostWeights_.clear();
    history_.clear();
    emit changed(Change::Replaced);
}

void Document::edit(const QString& title, const std::function<void(Model&)>& change) {
    Model edited = model_;
    change(edited);
    std::vector<NodeId> reset;
    std::vector<BakedSize> baked;
    if (Patch::between(model_, edited).changesGraph()) {
        verify(edited.graph);
        spreadToInstances(graph(), edited.graph, builtinOperators());
        verify(edited.graph);
        reset = fitParameters(edited.graph, builtinOperators());
        baked = sizes_.follow(graph(), edited.graph);
        // A rewritten Reshape lets the layers after it see their new inputs.
        for (const NodeId id :
             baked.empty() ? std::vector<NodeId>() : fitParameters(edited.graph, builtinOperators())) {
            if (std::ranges::count(reset, id) == 0)
                reset.push_back(id);
        }
    }
    tidyDrawing(model_, edited);
    Patch forward = Patch::between(model_, edited);
    if (forward.isEmpty())
        return;
    history_.push(new EditCommand(*this, title, std::move(forward), Patch::between(edited, model_),
                                  trainedAmong(graph(), reset)));
    if (const std::string notice = sideEffectsNotice(graph(), baked, reset); !notice.empty())
        emit noticed(QString::fromStdString(notice));
}

void Document::apply(const Patch& patch, const QString& title) {
    latestChange_ = title;
    patch.applyTo(model_);
    if (patch.changesGraph()) {
        analysis_ = analyze(graph(), builtinOperators());
        std::ranges::copy(sizes_.warnings(graph()), std::back_inserter(analysis_.diagnostics));
    }

    // Views must never see a selection of what is gone.
    const Selection before = selection_;
    const bool losesScope = scope_ != topLevel && !graph().contains(scope_);
    scope_ = losesScope ? topLevel : scope_;
    const auto isShown = [this](NodeId id) {
        return graph().contains(id) && graph().node(id).parent == scope_;
    };
    std::erase_if(selection_.nodes, std::not_fn(isShown));
    if (selection_.note && !model_.notes.contains(*selection_.note))
        selection_.note.reset();
    if (const auto wire = selection_.wire;
        wire && !(isShown(wire->node) && graph().node(wire->node).wire(wire->port)))
        selection_.wire.reset();
    emit changed(patch.changesGraph() ? Change::Edited : Change::Moved);
    if (losesScope)
        emit scopeChanged();
    if (selection_ != before)
        emit selectionChanged();
}

void Document::enter(NodeId scope) {
    if (scope == scope_)
        return;
    const std::optional<NodeId> left = ancestorIn(graph(), scope, scope_);
    select({});
    scope_ = scope;
    emit scopeChanged();
    if (left)
        select({{*left}});
}

void Document::select(Selection selection) {
    if (selection == selection_)
        return;
    selection_ = std::move(selection);
    emit selectionChanged();
}

} // namespace ty::ui
