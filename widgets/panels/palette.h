#pragma once

#include "engine/ir/operator.h"

#include <QWidget>

class QLineEdit;
class QListWidget;

namespace ty::ui {

/// The operators and ready-made modules, to search and to drag onto the canvas.
///
/// It follows the pointer itself rather than start a system drag, so that the canvas can show the real
/// node, at its zoom and in line with its neighbours.
class Palette : public QWidget {
    Q_OBJECT

public:
    Palette();
    void focusSearch();

signals:
    /// Null when the drag is called off.
    void dragged(const ty::Operator* definition, QPoint globalPoint);
    void dropped(const ty::Operator& definition, QPoint globalPoint);

    /// By double-click or Enter.
    void chosen(const ty::Operator& definition);

    /// Of one of the user's modules.
    void removalWanted(const ty::Operator& entry);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void fill();
    void showMenu(QPoint point);
    bool handleMouse(const QMouseEvent& event);
    bool handleKey(QKeyEvent& event, bool inSearch);
    void endDrag();

    QLineEdit* search_;
    QListWidget* list_;
    const Operator* held_ = nullptr;
};

} // namespace ty::ui
