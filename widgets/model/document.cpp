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
}

} // namespace

class Document::EditCommand : public QUndoCommand {
public:
    EditCommand(Document& document, const QString& title, Patch forward, Patch backward)
        : QUndoCommand(title),
          document_(document),
          forward_(std::move(forward)),
          backward_(std::move(backward)) {}

    void redo() override { document_.apply(forward_); }
    void undo() override { document_.apply(backward_); }

private:
    Document& document_;
    Patch forward_;
    Patch backward_;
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
    history_.clear();
    emit changed(Change::Replaced);
}

void Document::edit(const QString& title, const std::function<void(Model&)>& change) {
    Model edited = model_;
    change(edited);
    std::vector<NodeId> reset;
    if (Patch::between(model_, edited).changesGraph()) {
        verify(edited.graph);
        spreadToInstances(graph(), edited.graph, builtinOperators());
        verify(edited.graph);
        reset = fitParameters(edited.graph, builtinOperators());
    }
    tidyDrawing(model_, edited);
    Patch forward = Patch::between(model_, edited);
    if (forward.isEmpty())
        return;
    history_.push(new EditCommand(*this, title, std::move(forward), Patch::between(edited, model_)));
    if (!reset.empty()) {
        const std::string names =
            reset.size() > 4 ? formatCount(std::ssize(reset), "layer")
                             : join(reset, ", ", [this](NodeId id) { return graph().node(id).name; });
        emit noticed(QString::fromStdString(
            std::format("The weights of {} changed shape and were reset. Undo brings them back.", names)));
    }
}

void Document::apply(const Patch& patch) {
    patch.applyTo(model_);
    if (patch.changesGraph())
        analysis_ = analyze(graph(), builtinOperators());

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
