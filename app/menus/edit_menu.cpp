#include "app/menus/edit_menu.h"

#include "app/files/my_modules.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/graph_area.h"
#include "widgets/canvas/node_offers.h"
#include "widgets/common/icons.h"
#include "widgets/edits/arranging_edits.h"
#include "widgets/edits/clipboard.h"
#include "widgets/edits/conditional_edit.h"
#include "widgets/edits/cut_edits.h"
#include "widgets/edits/edits.h"
#include "widgets/edits/layer_steps.h"
#include "widgets/edits/module_edits.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/edits/setting_edits.h"

namespace ty::app {

EditMenu::EditMenu(ui::Document& document, ui::GraphArea& area, QWidget* parent)
    : QMenu("&Edit", parent), document_(document), area_(area) {
    QAction* undo = document.history().createUndoAction(this, "&Undo");
    QAction* redo = document.history().createRedoAction(this, "&Redo");
    undo->setShortcut(QKeySequence::Undo);
    undo->setIcon(ui::icon("undo"));
    redo->setIcon(ui::icon("redo"));
    redo->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
    addActions({undo, redo});
    const auto followLock = [&document, undo, redo] {
        undo->setEnabled(document.history().canUndo() && !document.isLocked());
        redo->setEnabled(document.history().canRedo() && !document.isLocked());
    };
    connect(&document, &ui::Document::lockChanged, this, followLock);
    connect(&document.history(), &QUndoStack::canUndoChanged, this, followLock);
    connect(&document.history(), &QUndoStack::canRedoChanged, this, followLock);
    addSeparator();
    addClipboardActions();
    addSeparator();
    addNodeActions();
    addSeparator();
    addModuleActions();
    addArrangingActions();
}

QList<QAction*> EditMenu::actionsForSelection() const {
    const ui::Selection& selection = document_.selection();
    if (selection.wire)
        return forWire_;
    if (selection.nodes.empty())
        return forNothing_;
    // Finding the blocks takes too long to do at each change of the selection.
    const std::set<CutKind> possible = ui::bypassesAroundSelection(document_);
    QList<QAction*> actions = forNodes_;
    for (const auto& [kind, action] : bypasses_) {
        if (!possible.contains(kind))
            actions.removeOne(action);
    }
    return actions;
}

bool EditMenu::isMet(Needs needs) const {
    const ui::Selection& selection = document_.selection();
    switch (needs) {
    case Needs::Something: return !selection.isEmpty();
    case Needs::Nodes: return !selection.nodes.empty();
    case Needs::SoleNode: return selection.nodes.size() == 1;
    case Needs::SeveralNodes: return selection.nodes.size() > 1;
    case Needs::Module:
        return selection.nodes.size() == 1 &&
               document_.graph().node(*selection.nodes.begin()).is(own::module);
    case Needs::Wire: return selection.wire.has_value();
    case Needs::BentWire: return selection.wire && document_.model().bends.contains(*selection.wire);
    case Needs::AnyNode: return document_.graph().size() > 0;
    case Needs::OuterBody: return document_.scope() != topLevel;
    default: return true;
    }
}

QAction* EditMenu::addEdit(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                           const std::function<void()>& edit) {
    QAction* action = menu.addAction(text, keys, this, [this, edit] {
        area_.showCanvas();
        document_.attempt(edit);
    });
    const auto follow = [this, action, needs] { action->setEnabled(isMet(needs)); };
    connect(&document_, &ui::Document::selectionChanged, action, follow);
    connect(&document_, &ui::Document::scopeChanged, action, follow);
    connect(&document_, &ui::Document::changed, action, follow);
    follow();
    return action;
}

QAction* EditMenu::addEdit(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                           void (*edit)(ui::Document&)) {
    return addEdit(menu, text, keys, needs, [this, edit] {
        const ui::Selection before = document_.selection();
        edit(document_);
        if (const std::set<NodeId>& selected = document_.selection().nodes;
            !selected.empty() && selected != before.nodes)
            area_.canvas().reveal(*selected.begin());
    });
}

void EditMenu::addClipboardActions() {
    forNodes_ << addEdit(*this, "Cu&t", QKeySequence::Cut, Needs::Nodes, [this] {
        ui::copySelection(document_);
        ui::deleteSelection(document_);
    });
    forNodes_ << addEdit(*this, "&Copy", QKeySequence::Copy, Needs::Nodes,
                         [this] { ui::copySelection(document_); });
    forNodes_.back()->setIcon(ui::icon("copy"));
    forNothing_ << addEdit(*this, "&Paste", QKeySequence::Paste, Needs::Nothing, [this] {
        ui::pasteNodes(document_, area_.canvas().placeForNew());
        area_.canvas().reveal(*document_.selection().nodes.begin());
    });
    // These shortcuts work only in the graph area, because tables use the same keys.
    for (QAction* action : forNodes_ + forNothing_) {
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        area_.addAction(action);
    }
    forNodes_ << addEdit(*this, "Dupl&icate", Qt::CTRL | Qt::Key_D, Needs::Nodes, ui::duplicateSelection);
    QAction* remove = addEdit(*this, "&Delete", {}, Needs::Something, ui::deleteSelection);
    remove->setIcon(ui::icon("delete"));
    remove->setShortcuts({Qt::Key_Delete, Qt::Key_Backspace});
    forWire_ << remove << nullptr;
    forNodes_ << remove
              << addEdit(*this, "Delete and r&econnect", Qt::CTRL | Qt::Key_Delete, Needs::Nodes,
                         ui::deleteAndReconnect)
              << nullptr;
    forNothing_ << addEdit(*this, "Select &all", QKeySequence::SelectAll, Needs::AnyNode, [this] {
        const std::vector<NodeId> ids = document_.graph().childrenOf(document_.scope());
        document_.select({{ids.begin(), ids.end()}});
    });
}

void EditMenu::addNodeActions() {
    ui::CanvasView* canvas = &area_.canvas();
    // Tab appears only in the label. As a real shortcut it would break focus navigation in every other
    // control.
    QAction* add =
        addEdit(*this, "Add a &node…\tTab", {}, Needs::Nothing, [canvas] { canvas->offerNodes(); });
    add->setIcon(ui::icon("add"));
    addAction("Search the &layers", Qt::CTRL | Qt::SHIFT | Qt::Key_F, this, &EditMenu::paletteWanted);
    forNothing_ << nullptr << add
                << addEdit(*this, "Add a n&ote", Qt::CTRL | Qt::SHIFT | Qt::Key_N, Needs::Nothing,
                           [this, canvas] {
                               emit inspectorWanted();
                               canvas->addNote();
                           });
    forNodes_ << addEdit(*this, "Rena&me", Qt::Key_F2, Needs::SoleNode, [this] { emit nameWanted(); })
              << addEdit(*this, "Replace wit&h…", Qt::CTRL | Qt::Key_H, Needs::SoleNode,
                         [canvas] { ui::offerReplacements(*canvas); })
              << addEdit(*this, "&Bypass", Qt::CTRL | Qt::Key_M, Needs::Nodes, ui::toggleBypass);
    for (const auto& [kind, text] :
         {std::pair(CutKind::Block, "Bypass block"), {CutKind::Layer, "Drop layer"}}) {
        bypasses_[kind] = addEdit(*this, text, {}, Needs::SoleNode,
                                  [this, kind] { ui::bypassAroundSelection(document_, kind); });
        forNodes_ << bypasses_[kind];
    }
    forNodes_ << addEdit(*this, "Free&ze or unfreeze", {}, Needs::Nodes, ui::toggleFrozen)
              << addEdit(*this, "&Wire to…", Qt::CTRL | Qt::Key_J, Needs::SoleNode,
                         [canvas] { ui::offerWireEnds(*canvas); })
              << addEdit(*this, "Ma&ke conditional", Qt::CTRL | Qt::SHIFT | Qt::Key_C, Needs::Nodes,
                         ui::makeConditional);
    forWire_ << add << addEdit(*this, "Make output", {}, Needs::Wire, ui::makeOutputOfSelection)
             << addEdit(*this, "Cut here", {}, Needs::Wire, ui::cutAtSelection);
}

void EditMenu::addModuleActions() {
    QMenu& menu = *addMenu(ui::icon("module"), "Module&s");
    forNodes_
        << addEdit(menu, "&Group into a module", Qt::CTRL | Qt::Key_G, Needs::Nothing, ui::groupSelection)
        << addEdit(menu, "&Repeat", Qt::CTRL | Qt::SHIFT | Qt::Key_R, Needs::Nodes, ui::repeatSelection)
        << addEdit(menu, "&Ungroup", Qt::CTRL | Qt::SHIFT | Qt::Key_G, Needs::Module, ui::ungroupSelection)
        << addEdit(menu, "Add an &instance", Qt::CTRL | Qt::Key_I, Needs::Module, ui::addInstanceOfSelection)
        << addEdit(menu, "Save to &my modules", {}, Needs::Module,
                   [this] { saveToMyModules(*area_.window(), document_); });
    menu.addSeparator();
    addEdit(menu, "Go in&side", Qt::ALT | Qt::Key_Down, Needs::Nothing, [this] {
        const std::optional<NodeId> id = document_.selection().soleNode();
        if (!id || !document_.graph().node(*id).hasBody())
            fail("Select one module or loop first.");
        ui::goInside(document_, *id);
    });
    addEdit(menu, "Go &out", Qt::ALT | Qt::Key_Up, Needs::OuterBody,
            [this] { document_.enter(document_.graph().node(document_.scope()).parent); });
    addEdit(menu, "&Previous layer", Qt::Key_PageUp, Needs::OuterBody,
            [this] { ui::stepLayer(document_, -1); });
    addEdit(menu, "&Next layer", Qt::Key_PageDown, Needs::OuterBody, [this] { ui::stepLayer(document_, 1); });
    menu.addSeparator();
    for (const auto& [text, edit] :
         {std::pair("Co&llapse by names", &ui::collapseAll), {"Expand &all", &ui::expandAllGroups}})
        addEdit(menu, text, {}, Needs::Nothing, [this, edit] {
            edit(document_);
            area_.canvas().frameModel();
        });
}

void EditMenu::addArrangingActions() {
    QAction* arrange = addEdit(*this, "Arrange in la&yers", Qt::CTRL | Qt::Key_L, Needs::AnyNode,
                               [this] { area_.canvas().arrange(); });
    arrange->setIcon(ui::icon("arrange"));
    forNothing_ << arrange;
    forWire_ << addEdit(*this, "Straighten the wire", {}, Needs::BentWire, [this] {
        if (const std::optional<InputRef> wire = document_.selection().wire)
            ui::bendWire(document_, *wire, {});
    });
    forNodes_ << nullptr << arrange
              << addEdit(*this, "&Frame", Qt::CTRL | Qt::SHIFT | Qt::Key_M, Needs::Nodes,
                         [this] {
                             emit inspectorWanted();
                             ui::frameSelection(document_);
                         })
              << addEdit(*this, "Align in a column", Qt::ALT | Qt::SHIFT | Qt::Key_V, Needs::SeveralNodes,
                         ui::alignInColumn)
              << addEdit(*this, "Align in a row", Qt::ALT | Qt::SHIFT | Qt::Key_H, Needs::SeveralNodes,
                         ui::alignInRow);
}

} // namespace ty::app
