#pragma once

#include "widgets/run/training_run.h"

#include <QWidget>

class QLabel;
class QToolButton;
class QTreeWidget;
class QTreeWidgetItem;

namespace ty::ui {

/// Lists the weights and lets the user freeze or train each, including imported weights whose role is in
/// doubt.
class WeightsPanel : public QWidget {
    Q_OBJECT

public:
    WeightsPanel(Document& document, const TrainingRun& training);

signals:
    void doubtsCounted(int count);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void follow();
    void refresh();
    void setTrained(const Texts& names, bool isTrained);
    void selectReadersOf(const QTreeWidgetItem* item);

    Document& document_;
    const TrainingRun& training_;
    QLabel* summary_;
    QLabel* doubts_;
    QWidget* remedies_;
    QToolButton* freshNorms_;
    QTreeWidget* list_;
    Texts doubted_;
    Texts withoutGradient_;
    bool isOutdated_ = true;
};

} // namespace ty::ui
