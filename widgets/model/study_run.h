#pragma once

#include "engine/io/graph_json.h"
#include "widgets/model/live_run.h"

#include <QProcess>
#include <QTemporaryDir>

namespace ty::ui {

/// Runs one of the program's own commands on snapshots of models, so the window and scripts get the same
/// figures. The live run rests meanwhile.
class StudyRun : public QObject {
    Q_OBJECT

public:
    struct Job {
        QString title; ///< "Comparing"
        QString command;
        std::vector<Graph> graphs;
        QStringList options;

        /// One of these is called, unless it is cancelled.
        std::function<void(const Json& report)> done;
        std::function<void(const QString& cause)> failed;
    };

    StudyRun(LiveRun& live, QString program) : live_(live), program_(std::move(program)) {}
    ~StudyRun() override;

    /// Cancels the one that is running.
    void start(const QObject* owner, Job job);
    void cancel();

    /// Leaves another's job running.
    void cancelJobOf(const QObject* owner);

    /// Every setting as an option, with the live run's instruction set.
    QStringList optionsFor(const RunSettings& settings) const;

    /// Of a baseline under its own settings, and another under its own. The dimensions are the live run's.
    Job comparing(const Graph& baseline, const RunSettings& before, const Graph& other,
                  const RunSettings& after) const;

    const LiveRun& live() const { return live_; }
    bool isBusy() const { return job_.has_value(); }
    QString title() const { return job_ ? job_->title : QString(); }
    double progress() const { return progress_; }

signals:
    void updated();

private:
    void launch(const QStringList& files);
    void readProgress();
    void finish(const QString& failure);

    LiveRun& live_;
    QString program_;
    std::optional<Job> job_;
    const QObject* owner_ = nullptr;
    std::shared_ptr<QTemporaryDir> folder_; ///< It also tells this job from an earlier one.
    QProcess* process_ = nullptr;
    double progress_ = 0;
    QThreadPool writer_;
};

} // namespace ty::ui
