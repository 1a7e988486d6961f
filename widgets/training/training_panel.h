#pragma once

#include "widgets/run/training_run.h"

#include <QScrollArea>

class QHBoxLayout;
class QLabel;
class QProgressBar;
class QPushButton;

namespace ty::ui {

class TrainingForm;

/// Lets the user choose data and settings and start, pause or stop training, and shows its progress.
class TrainingPanel : public QScrollArea {
    Q_OBJECT

public:
    /// `samplePath` is the data set that is selected at first.
    TrainingPanel(TrainingRun& training, QString samplePath);

    void setData(const QString& path);

signals:
    void dataWanted(bool isFolder);
    void profileWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QHBoxLayout* makeDataRow();
    QWidget* makePreparations();
    QHBoxLayout* makeButtonRow();
    void begin(TrainingAction job);
    void followForm();
    void refresh();
    std::string dataText() const;
    std::string stateText() const;

    TrainingRun& training_;
    QString samplePath_;
    QString path_;
    std::string formError_;
    QWidget* dataButtons_;
    QWidget* preparations_;
    QLabel* dataName_;
    QLabel* cardsTitle_;
    QString chosenTitle_;
    TrainingForm* form_;
    QPushButton* train_;
    QPushButton* stop_;
    QPushButton* evaluate_;
    QProgressBar* progress_;
    QLabel* state_;
    QLabel* error_;
};

} // namespace ty::ui
