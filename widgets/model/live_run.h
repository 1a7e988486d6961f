#pragma once

#include "widgets/model/document.h"
#include "widgets/model/live_results.h"
#include "widgets/model/worker_client.h"

#include <QElapsedTimer>
#include <QTimer>

namespace ty::ui {

/// The window's side of the turns: keeps the worker running the document's newest graph.
class LiveRun : public QObject {
    Q_OBJECT

public:
    /// Make it before any view of the document, so that results are dropped before views see an edit.
    LiveRun(const Document& document, const QString& workerProgram);

    const LiveResults& results() const { return results_; }
    std::vector<Diagnostic> problems() const {
        return results_.problems(document_.graph(), document_.analysis());
    }

    /// The document at the sizes that a run has.
    struct Sized {
        Graph graph;
        Analysis analysis;
    };
    const Sized& sized() const;

    /// With the document's symbols as far as those can be followed, and else at those sizes. Null if neither
    /// tells.
    const ValueFacts* factsOf(Value value) const;

    /// Some nodes are left out of the plan, because they or what they read have errors.
    bool runsOnlyInPart() const;

    /// The median latency of recent moments, oldest first. It carries on across edits.
    const std::vector<double>& historyNs() const { return historyNs_; }

    bool isRunning() const { return running_; }
    void setRunning(bool running);
    void runOnce();

    /// Whether the worker has been at one turn for seconds, as it is in an endless Loop.
    bool isOverdue() const { return worker_.isBusy() && !overdueTimer_.isActive(); }

    /// Pauses, and ends an overdue turn at once.
    void stop();

    /// While the window is busy with a file, no turn starts: its times would be wrong.
    void setSuspended(bool suspended);
    void stepSample(int distance);

    const LiveSettings& settings() const { return settings_; }
    void setSettings(const LiveSettings& settings);

    /// Chooses the tensor that captures describe.
    void watch(const Source& watched, const DigestWindow& window, const std::optional<Objective>& gradientOf);

    /// Asks for all of a tensor that a capture described. fetched() answers, once.
    void fetch(const CaptureRequest& request);

    qint64 workerProcessId() const { return worker_.processId(); }

signals:
    /// At most five times a second while running, and at once after any other change.
    void updated();
    void settingsChanged();
    void workerRestarted(const QString& message);

    /// Empty when there is no such tensor any more, as after an edit.
    void fetched(const std::optional<ty::Tensor>& tensor);

protected:
    /// Notes input that arrives while runs are being timed.
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void dropResults();
    void restart();
    void schedule(int delayMs = 0);
    void takeTurn();
    void accept(const TurnReply& reply);
    void record(const Samples& samples);
    void publish();
    void recover(const QString& cause);
    void abandonTurn();

    const Document& document_;
    WorkerClient worker_;
    LiveSettings settings_;
    bool running_ = true;
    bool suspended_ = false;
    bool wantsOneRun_ = false;
    bool workerHasGraph_ = false; ///< While false, whatever the worker says is stale.
    bool disturbed_ = false;
    int deathsInARow_ = 0;

    CaptureRequest wantedCapture_;
    std::optional<CaptureRequest> askedCapture_;
    std::optional<CaptureRequest> wantedFetch_;
    bool turnFetches_ = false;

    mutable std::optional<Sized> sized_; ///< Made when it is first asked for.
    LiveResults results_;
    Recorder recorder_;
    Integers recentLatenciesNs_;
    std::vector<double> historyNs_;

    QTimer turnTimer_;
    QTimer patienceTimer_; ///< Runs while an unwanted turn is still going.
    QTimer overdueTimer_;
    QElapsedTimer sincePublished_;
    QElapsedTimer sinceSampleChanged_;
};

} // namespace ty::ui
