#pragma once

#include "widgets/run/live_run.h"
#include "widgets/tensors/tensor_choices.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QToolButton;

namespace ty::ui {

class ObjectivePicker;
class TensorViewer;

/// Chooses a tensor of the selected node or wire, or its gradient, and shows it in a viewer.
class TensorPanel : public QWidget {
    Q_OBJECT

public:
    /// The index of the Gradient tab, which follows one tab for each TensorRole.
    static constexpr int gradientTab = 3;

    TensorPanel(Document& document, LiveRun& live);

    /// The Pin and Save buttons, which the dock places in its title bar.
    QWidget* buttons() const { return buttons_; }

    /// If the tab is shown already, this moves on to the next tensor with the same role.
    void showTab(int tab);

signals:
    /// `tab` is the tab that corresponds to the tensor being shown.
    void tabChanged(int tab);
    void saveRequested(const QString& name, const ty::Tensor& tensor);
    void refused(const QString& reason);

private:
    void arrange();
    const TensorChoice* chosen() const;
    int firstChoiceOf(TensorRole role, int after = -1) const;
    void followSelection();
    void showChosen();
    QString whyNothing() const;
    void showPin();
    void requestSave();

    const Document& document_;
    LiveRun& live_;
    std::vector<TensorChoice> choices_;
    Selection selection_; ///< The selection for which `choices_` was made.
    /// The role to show first for each newly selected node that has such a tensor.
    TensorRole wantedRole_ = TensorRole::Output;
    bool showsGradient_ = false;

    QLabel* title_;
    QComboBox* chooser_;
    ObjectivePicker* picker_;
    QLabel* lossCaption_; ///< Replaces the picker during training.
    TensorViewer* viewer_ = nullptr;
    QWidget* buttons_;
    QToolButton* pin_;
    QToolButton* save_;
};

} // namespace ty::ui
