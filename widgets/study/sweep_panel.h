#pragma once

#include "engine/study/sweep.h"
#include "widgets/study/study_controls.h"

class QComboBox;
class QLineEdit;
class QToolButton;

namespace ty::ui {

class SweepPlot;

/// Measures the open model at several values of one setting, and applies the one that is chosen.
class SweepPanel : public QWidget {
    Q_OBJECT

public:
    SweepPanel(Document& document, LiveRun& live, StudyRun& study, const QString& samplePath);

    /// Empty for none. With labels, it gives each point an accuracy.
    void setData(const QString& path);

signals:
    void dataWanted(bool isFolder);
    void exportWanted(const QString& csv);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeDataRow(const QString& samplePath);
    void offerAxes();
    void suggestValues();
    void start();
    void present(Sweep sweep);
    void followChoice();
    void apply();

    Document& document_;
    LiveRun& live_;
    StudyRun& study_;
    std::vector<SweepAxis> offered_; ///< With the values that are suggested.
    QString dataPath_;
    Sweep sweep_;
    bool isMeasuring_ = false;

    QComboBox* axis_;
    QLineEdit* values_;
    QLabel* dataName_;
    QLabel* error_;
    std::array<SweepPlot*, 3> plots_;
    StudyTable* table_;
    QPushButton* apply_;
    QPushButton* export_;
};

} // namespace ty::ui
