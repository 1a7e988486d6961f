#include "widgets/model/document.h"

#include "engine/core/text.h"
#include "engine/ir/parameters.h"
#include "engine/ir/verifier.h"
#include "engine/ops/builtin.h"

namespace ty::ui {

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
    select({});
    model_ = std::move(model);
    analysis_ = analyze(graph(), builtinOperators());
    history_.clear();
    emit changed(Change::Replaced);
}

void Document::edit(const QString& title, const std::function<void(Model&)>& change) {
    Model edited = model_;
    change(edited);
    std::vector<NodeId> reset;
    if (Patch::between(model_, edited).changesGraph()) {
        verify(edited.graph);
        reset = fitParameters(edited.graph, builtinOperators());
    }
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
    std::erase_if(selection_.nodes, [this](NodeId id) { return !graph().contains(id); });
    if (const auto wire = selection_.wire;
        wire && !(graph().contains(wire->node) && graph().node(wire->node).wire(wire->port)))
        selection_.wire.reset();
    emit changed(patch.changesGraph() ? Change::Edited : Change::Moved);
    if (selection_ != before)
        emit selectionChanged();
}

void Document::select(Selection selection) {
    if (selection == selection_)
        return;
    selection_ = std::move(selection);
    emit selectionChanged();
}

} // namespace ty::ui
