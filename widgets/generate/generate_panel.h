#pragma once

#include "widgets/study/study_controls.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLineEdit;
class QSpinBox;

namespace ty::ui {

class SpeedPlot;
class TokenText;

/// Writes text with the open model. Meanwhile the canvas, the table of steps and the timeline show that work
/// in place of the live run's.
class GeneratePanel : public QWidget {
    Q_OBJECT

public:
    GeneratePanel(const Document& document, LiveRun& live, StudyRun& study);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeSettings();
    QLayout* makeViewChoices();
    void followModel(Change change);
    GenerateJob job() const;
    void start();
    void take(const Generation& news);
    void showFigures();
    void showProfile();
    void showAlternatives();

    const Document& document_;
    LiveRun& live_;
    StudyRun& study_;
    Generation generation_;

    QLineEdit* prompt_;
    QPushButton* write_;
    QCheckBox* chat_;
    QSpinBox* tokens_;
    QDoubleSpinBox* temperature_;
    QSpinBox* topK_;
    QDoubleSpinBox* topP_;
    QDoubleSpinBox* penalty_;
    QSpinBox* seed_;
    QComboBox* profiled_;
    QLabel* error_;
    QLabel* figures_;
    TokenText* text_;
    SpeedPlot* speeds_;
    StudyTable* alternatives_;
    QTimer redraw_;
};

} // namespace ty::ui
