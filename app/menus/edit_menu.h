#pragma once

#include "widgets/document/document.h"

#include <QMenu>

namespace ty::ui {
class GraphArea;
} // namespace ty::ui

namespace ty::app {

/// Every edit that has a key or a name. The canvas's own menus borrow its actions.
class EditMenu : public QMenu {
    Q_OBJECT

public:
    EditMenu(ui::Document& document, ui::GraphArea& area, QWidget* parent);

    /// Those that suit the selection. Null stands for a separator.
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

    /// A refusal is shown on the canvas.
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
};

} // namespace ty::app
