#pragma once

#include "widgets/study/study_controls.h"

class QCheckBox;
class QComboBox;
class QLineEdit;

namespace ty::ui {

class SamplingForm;
class SpeedPlot;
class TokenDetails;
class TokenText;

/// Writes text with the open model. Meanwhile the canvas, the table of steps and the timeline show that work
/// in place of the live run's. Choosing a token puts the live run on the text that led to it.
class GeneratePanel : public QWidget {
    Q_OBJECT

public:
    GeneratePanel(Document& document, LiveRun& live, StudyRun& study);

    /// Does nothing unless the model takes speech.
    void transcribe(const QString& soundFile);

signals:
    void soundWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeAskingRow();
    QLayout* makeViewChoices();
    void followModel(Change change);
    void addLoop();
    void startJob(const Integers& kept, std::optional<std::int64_t> most,
                  const std::function<void(const Generation&)>& done);
    void clearText();
    void start();
    void step();
    void showFirst(std::size_t count);
    void take(const Generation& news);
    void showFigures();
    void showProfile();
    void showChosenToken();

    Document& document_;
    LiveRun& live_;
    StudyRun& study_;
    Generation generation_;   ///< What is shown.
    Generation ahead_;        ///< Stepping writes a few tokens at a time, and shows them one by one.
    bool isOutdated_ = false; ///< The prompt has changed since the text began.
    bool isStepping_ = false;
    double rateBefore_ = 0;            ///< Of the text before the latest edit.
    std::map<int, double> bandwidths_; ///< The memory's, by the setting for threads.
    QString soundFile_;

    QLineEdit* prompt_;
    QCheckBox* chat_;
    QPushButton* sound_;
    QLineEdit* language_;
    QPushButton* write_;
    QPushButton* step_;
    QPushButton* loop_;
    SamplingForm* sampling_;
    QComboBox* profiled_;
    QLabel* error_;
    QLabel* figures_;
    TokenText* text_;
    SpeedPlot* speeds_;
    TokenDetails* details_;
    QTimer redraw_;
};

} // namespace ty::ui
