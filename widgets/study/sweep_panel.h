#pragma once

#include "engine/study/sweep.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/study/study_controls.h"

class QComboBox;
class QLineEdit;

namespace ty::ui {

class SweepPlot;
class TradeOffPlot;

/// Measures the open model at several values of one setting, and applies the one that is chosen.
class SweepPanel : public QWidget {
    Q_OBJECT

public:
    SweepPanel(Document& document, LiveRun& live, StudyRun& study);

signals:

    void exportWanted(const QString& csv);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void offerAxes();
    void suggestValues();
    bool sweepsThreshold() const;
    void start();
    void present();
    const Sweep& sweep() const { return store_.studies().sweep; }
    void followChoice();
    void apply();
    void applyTunable(const std::string& name, const std::string& value);

    Document& document_;
    LiveRun& live_;
    ResultStore& store_;
    StudyRun& study_;
    const StudyRun::Receiver& receiver_;
    std::vector<SweepAxis> offered_; ///< The axes in the combo box, each with its suggested values.

    std::size_t thresholdCount_ = 0; ///< The first of those are thresholds of Switches.
    QComboBox* axis_;
    QLineEdit* values_;
    QLabel* batchTitle_;
    QLineEdit* batch_;
    DataChooser* data_;
    QLabel* error_;
    std::array<SweepPlot*, 3> plots_;
    TradeOffPlot* tradeOff_;
    StudyTable* table_;
    QPushButton* apply_;
    QPushButton* export_;
};

} // namespace ty::ui
