#include "widgets/document/document.h"

#include "engine/analysis/reanalysis.h"
#include "engine/edit/shared_weights.h"
#include "engine/io/document/document.h"
#include "engine/ir/bodies.h"
#include "engine/layout/layered_layout.h"
#include "engine/ops/builtin.h"
#include "widgets/document/consequences.h"

#include <nlohmann/json.hpp>

namespace ty::ui {

namespace {

/// Whether one of a node's weights kept its shape but changed its values, as after training or loading.
bool hasNewValues(const Graph& before, const Graph& after, NodeId id) {
    if (!before.contains(id) || !after.contains(id))
        return false;
    return std::ranges::any_of(std::views::iota(0, after.node(id).inputCount()), [&](int port) {
        const Tensor* was = before.boundTensor(before.node(id), port);
        const Tensor* is = after.boundTensor(after.node(id), port);
        return was && is && was->type() == is->type() && *was != *is;
    });
}

} // namespace

class Document::EditCommand : public QUndoCommand {
public:
    EditCommand(Document& document, const QString& title, Patch forward, Patch backward,
                std::set<NodeId> lostWeights, UndoStep step)
        : QUndoCommand(title),
          document_(document),
          forward_(std::move(forward)),
          backward_(std::move(backward)),
          lostWeights_(std::move(lostWeights)),
          step_(step) {}

    int id() const override { return 0; }

    bool mergeWith(const QUndoCommand* command) override {
        const auto& later = dynamic_cast<const EditCommand&>(*command);
        if (later.step_ == UndoStep::Own)
            return false;
        Model before = document_.model_;
        later.backward_.applyTo(before);
        backward_.applyTo(before);
        std::tie(forward_, backward_) = Patch::between(before, document_.model_);
        setText(later.text());
        return true;
    }

    void redo() override {
        document_.lostWeights_.swap(lostWeights_);
        if (std::exchange(isAlreadyApplied_, false))
            document_.announce(forward_, text());
        else
            document_.apply(forward_, text());
    }

    void undo() override {
        document_.lostWeights_.swap(lostWeights_);
        document_.apply(backward_, "undo " + text());
    }

private:
    Document& document_;
    Patch forward_;
    Patch backward_;
    std::set<NodeId> lostWeights_; ///< Swapped with the document's set on each undo and redo.
    UndoStep step_;
    bool isAlreadyApplied_ = true; ///< The edit is in the document already when it is pushed.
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
    addWarnings();
    lostWeights_.clear();
    history_.clear();
    emit changed(Change::Replaced);
}

bool Document::attempt(const std::function<void()>& edits) {
    try {
        edits();
        return true;
    } catch (const Error& error) {
        emit refused(QString::fromUtf8(error.what()));
        return false;
    }
}

void Document::edit(const QString& title, const std::function<void(Model&)>& change, UndoStep step) {
    Model edited = model_;
    change(edited);
    const bool touchesGraph = !changesBetween(graph(), edited.graph).isEmpty();
    if ((touchesGraph || edited.data != model_.data) && isLocked_)
        fail("The graph is locked until training stops.");
    requireStackUntouched(model_, edited, scope_);
    SideEffects effects;
    try {
        if (touchesGraph)
            effects = propagateEdit(graph(), edited.graph, analysis_, sizes_);
        updateLayoutAfterEdit(model_, edited);
    } catch (...) {
        analysis_ = analyze(graph(), builtinOperators());
        addWarnings();
        throw;
    }
    auto [forward, backward] = Patch::between(model_, edited);
    // propagateEdit() dropped the warnings. If it also reverted the edit, as when the user types over a tied
    // size, announce() will not restore them.
    if (touchesGraph && !forward.changesGraph())
        addWarnings();
    if (forward.isEmpty())
        return;
    std::set<NodeId> lost = lostWeights_;
    std::erase_if(lost, [&](NodeId id) { return hasNewValues(graph(), edited.graph, id); });
    lost.insert(effects.lostTrainedWeights.begin(), effects.lostTrainedWeights.end());
    model_ = std::move(edited);
    history_.push(
        new EditCommand(*this, title, std::move(forward), std::move(backward), std::move(lost), step));
    if (const std::string notice = effects.describe(graph()); !notice.empty())
        emit noticed(QString::fromStdString(notice));
}

void Document::restore(const QString& title, const Model& other, UndoStep step) {
    if (isLocked_)
        fail("The graph is locked until training stops.");
    // With new ids, no view takes one of its nodes for an unrelated one that is there now.
    const std::vector<NodeId> taken = graph().nodeIds();
    std::vector<NodeId> ids;
    for (auto id = taken.empty() ? 0 : static_cast<std::uint32_t>(taken.back());
         ids.size() < other.graph.nodeIds().size();)
        ids.push_back(NodeId{++id});
    NamedTensors tensors;
    const Json json = modelToJson(other, tensors);
    Model restored = modelFromJson(json, tensors, ids);
    restored.metadata = model_.metadata;
    restored.data = other.data;
    placeUnplaced(restored);
    auto [forward, backward] = Patch::between(model_, restored);
    model_ = std::move(restored);
    analysis_ = analyze(graph(), builtinOperators());
    history_.push(new EditCommand(*this, title, std::move(forward), std::move(backward), {}, step));
}

void Document::setLocked(bool isLocked) {
    isLocked_ = isLocked;
    emit lockChanged();
}

void Document::apply(const Patch& patch, const QString& title) {
    patch.applyTo(model_);
    if (patch.changesGraph())
        reanalyze(graph(), builtinOperators(), patch.reach, analysis_);
    announce(patch, title);
}

/// Adds the document's own warnings to the analysis, which drops them whenever it is updated.
void Document::addWarnings() {
    std::ranges::copy(sizes_.warnings(graph()), std::back_inserter(analysis_.diagnostics));
    std::ranges::copy(sharingWarnings(graph()), std::back_inserter(analysis_.diagnostics));
}

void Document::announce(const Patch& patch, const QString& title) {
    latestChange_ = title;
    if (patch.changesGraph())
        addWarnings();

    // Views must never see a selection that refers to deleted items.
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
    if (patch.data)
        emit dataChanged();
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
