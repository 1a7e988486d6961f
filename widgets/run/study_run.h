#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// Runs one study at a time, in a worker of its own on this machine. The live run is suspended meanwhile.
class StudyRun : public QObject {
    Q_OBJECT

public:
    using Failed = std::function<void(const QString& cause)>;

    StudyRun(LiveRun& live, const QString& workerProgram);
    ~StudyRun() override;

    /// Starts a study, cancelling any that is running. Exactly one of the callbacks is called, unless the new
    /// study is cancelled too.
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
    /// Cancels the running study only if `owner` started it.
    void cancelJobOf(const QObject* owner);

    /// Prepares a graph for a study: in the inference phase, with the live run's dimensions.
    StudiedModel studied(const Graph& graph, RunSettings settings) const;

    const LiveRun& live() const { return live_; }
    bool isBusy() const { return pending_.has_value(); }
    bool isBusyFor(const QObject* owner) const { return pending_ && pending_->owner == owner; }
    QString title() const { return pending_ ? pending_->title : QString(); }
    double progress() const { return progress_; }

signals:
    /// A study has started, progressed or ended.
    void updated();

    /// A GenerateJob has written a token.
    void wrote(const ty::Generation& news);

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
