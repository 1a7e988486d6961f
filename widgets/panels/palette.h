#pragma once

#include "engine/ir/operator.h"

#include <QWidget>

class QLineEdit;
class QListWidget;

namespace ty::ui {

/// The operators and ready-made modules, to search and to drag onto the canvas.
///
/// It tracks the pointer itself instead of starting a system drag, so that the canvas can preview the real
/// node, at the canvas's zoom and aligned with its neighbours.
class Palette : public QWidget {
    Q_OBJECT

public:
    Palette();
    void focusSearch();

signals:
    /// `definition` is null when the drag ends or is cancelled.
    void dragged(const ty::Operator* definition, QPoint globalPoint);
    void dropped(const ty::Operator& definition, QPoint globalPoint);

    /// Emitted on a double-click or Enter.
    void chosen(const ty::Operator& definition);

    /// The user has asked to remove one of their saved modules.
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
