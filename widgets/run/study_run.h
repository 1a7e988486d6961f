#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// Runs one study at a time, in a worker of its own on this machine. The live run rests meanwhile.
class StudyRun : public QObject {
    Q_OBJECT

public:
    using Failed = std::function<void(const QString& cause)>;

    StudyRun(LiveRun& live, const QString& workerProgram);
    ~StudyRun() override;

    /// Cancels the study that is running. One of the two callbacks is called, unless this one is cancelled
    /// too.
    template <class Result>
    void start(const QObject* owner, const QString& title, Request job,
               std::function<void(const Result&)> done, const Failed& failed) {
        const auto accept = [done = std::move(done), failed](const Reply& reply) {
            const auto* result = std::get_if<Result>(&reply);
            result ? done(*result) : failed("its process gave a reply of another kind");
        };
        begin(std::move(job), {owner, title, accept, failed});
    }

    void cancel();
    /// Leaves another panel's study running.
    void cancelJobOf(const QObject* owner);

    /// A graph as a study takes it: in inference, at the live run's dimensions.
    StudiedModel studied(const Graph& graph, RunSettings settings) const;

    const LiveRun& live() const { return live_; }
    bool isBusy() const { return pending_.has_value(); }
    QString title() const { return pending_ ? pending_->title : QString(); }
    double progress() const { return progress_; }

signals:
    /// A study has started, progressed or ended.
    void updated();

private:
    struct Pending {
        const QObject* owner = nullptr;
        QString title;
        std::function<void(const Reply&)> done;
        Failed failed;
    };

    void begin(Request job, Pending pending);
    void finish(const Reply& reply);

    LiveRun& live_;
    WorkerClient worker_;
    std::optional<Pending> pending_;
    double progress_ = 0;
};

} // namespace ty::ui
