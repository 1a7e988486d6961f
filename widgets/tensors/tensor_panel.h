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
    /// One for each TensorRole, in that order, and then this.
    static constexpr int gradientTab = 3;

    TensorPanel(Document& document, LiveRun& live);

    /// Pin and Save, for the dock to place.
    QWidget* buttons() const { return buttons_; }

    /// The tab that is shown already goes on to its next tensor.
    void showTab(int tab);

signals:
    /// The tab that stands for what is shown.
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
    Selection selection_;                        ///< That which the choices are for.
    TensorRole wantedRole_ = TensorRole::Output; ///< It applies to each node that has such a tensor.
    bool showsGradient_ = false;

    QLabel* title_;
    QComboBox* chooser_;
    ObjectivePicker* picker_;
    QLabel* lossCaption_; ///< In place of the picker, while training goes on.
    TensorViewer* viewer_ = nullptr;
    QWidget* buttons_;
    QToolButton* pin_;
    QToolButton* save_;
};

} // namespace ty::ui
