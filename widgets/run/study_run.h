#pragma once

#include "widgets/run/host_job_client.h"
#include "widgets/run/live_run.h"
#include "widgets/run/run_list.h"

#include <QPointer>

namespace ty::ui {

/// Runs one study or search at a time, on the live run's machine. The live run is suspended meanwhile.
class StudyRun : public QObject {
    Q_OBJECT

public:
    using Failed = std::function<void(const QString& cause)>;

    /// How a panel takes the result of one kind of job. Exactly one of the callbacks is called, unless the
    /// job is cancelled.
    struct Receiver {
        const QObject* owner = nullptr;
        QString title;
        std::function<void(const Reply&)> done;
        Failed failed;
        /// Its work is kept as runs. It outlasts edits, and no other job may take its place.
        bool isKept = false;
    };

    template <class Result>
    static Receiver receiverOf(const QObject* owner, const QString& title,
                               std::function<void(const Result&)> done, const Failed& failed) {
        const auto accept = [done = std::move(done), failed](const Reply& reply) {
            const auto* result = std::get_if<Result>(&reply);
            result ? done(*result) : failed("its process gave a reply of another kind");
        };
        return {owner, title, accept, failed, std::is_same_v<Result, KeptResult>};
    }

    StudyRun(const Document& document, LiveRun& live, RunList& runs, const QString& workerProgram);
    ~StudyRun() override;

    /// Starts a job, cancelling any study that is running.
    void start(const Receiver& receiver, Request job);

    /// Jobs with this receiver's title then outlive the window on another machine, and attach() gives it
    /// their results.
    const Receiver& enrol(const Receiver& receiver) { return enrolled_[receiver.title] = receiver; }
    void attach(const LeftJob& job);

    void cancel();
    /// Cancels the running study only if `owner` started it.
    void cancelJobOf(const QObject* owner);

    /// Like cancel(), but a job on another machine that can be attached to goes on there.
    void leave();

    /// Prepares a graph for a study: in the inference phase, with the live run's dimensions.
    StudiedModel studied(const Graph& graph, RunSettings settings) const;

    const LiveRun& live() const { return live_; }
    bool isBusy() const { return pending_.has_value(); }
    bool isBusyFor(const QObject* owner) const { return pending_ && pending_->owner == owner; }
    bool isTraining() const { return pending_ && pending_->isKept; }

    /// "Sweeping", or "Sweeping on server"
    QString describe() const;
    double progress() const { return progress_; }

signals:
    /// A job has started, progressed or ended.
    void updated();

    /// A GenerateJob has written a token.
    void wrote(const ty::Generation& news);
    /// A ShrinkJob on this machine has found a model.
    void found(const ty::Candidate& candidate);

private:
    bool begin(const Receiver& receiver);
    void follow(const WorkerLocation& location, const LeftJob& job, const std::optional<Request>& request);
    void finish(const Reply& reply);
    void end();

    const Document& document_;
    LiveRun& live_;
    RunList& runs_;
    QString workerProgram_;
    WorkerClient worker_;
    QPointer<HostJobClient> remote_;
    std::map<QString, Receiver> enrolled_;
    std::optional<Receiver> pending_;
    double progress_ = 0;
};

} // namespace ty::ui
