#pragma once

#include "widgets/document/document.h"

#include <QMenu>

namespace ty::ui {
class GraphArea;
} // namespace ty::ui

namespace ty::app {

/// The Edit menu, with all editing commands. The canvas's context menu shares its actions.
class EditMenu : public QMenu {
    Q_OBJECT

public:
    EditMenu(ui::Document& document, ui::GraphArea& area, QWidget* parent);

    /// The context menu's actions for the current selection. Null stands for a separator.
    QList<QAction*> actionsForSelection() const;

signals:
    void paletteWanted();
    void inspectorWanted();
    void nameWanted();

private:
    enum class Needs : std::uint8_t {
        Nothing,
        Something,
        Nodes,
        SoleNode,
        SeveralNodes,
        Module,
        Wire,
        BentWire,
        AnyNode,
        OuterBody
    };

    /// Adds an action that is enabled while `needs` is met. If `edit` throws Error, the canvas shows the
    /// message.
    QAction* addEdit(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                     const std::function<void()>& edit);
    QAction* addEdit(QMenu& menu, const QString& text, const QKeySequence& keys, Needs needs,
                     void (*edit)(ui::Document&));
    bool isMet(Needs needs) const;
    void addClipboardActions();
    void addNodeActions();
    void addModuleActions();
    void addArrangingActions();

    ui::Document& document_;
    ui::GraphArea& area_;
    QList<QAction*> forNothing_;
    QList<QAction*> forNodes_;
    QList<QAction*> forWire_;
    std::map<CutKind, QAction*> bypasses_;
};

} // namespace ty::app
