#pragma once

#include "widgets/tensors/view_kind.h"

#include <QWidget>

class QComboBox;
class QTabBar;

namespace ty::ui {

/// A tab for each view, or where there is no room for those, a list that drops down.
class ViewChooser : public QWidget {
    Q_OBJECT

public:
    explicit ViewChooser(bool isCompact);
    /// `facts` may be null.
    void showView(ViewKind view, const TensorFacts* facts);

signals:
    /// The user chose a view, which may be the view that is shown already.
    void chosen(ty::ui::ViewKind view);

private:
    QTabBar* tabs_ = nullptr;
    QComboBox* list_ = nullptr;
};

} // namespace ty::ui
