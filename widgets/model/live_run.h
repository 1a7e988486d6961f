#pragma once

#include "engine/profile/history.h"
#include "widgets/model/debugger.h"
#include "widgets/model/document.h"
#include "widgets/model/live_results.h"
#include "widgets/model/pins.h"
#include "widgets/model/sized_model.h"
#include "widgets/model/worker_client.h"

#include <QElapsedTimer>
#include <QTimer>
#include <deque>

namespace ty {
struct Recording;
} // namespace ty

namespace ty::ui {

class RecordedTensors;

/// The window's side of the turns: keeps the worker running the document's newest graph.
class LiveRun : public QObject {
    Q_OBJECT

public:
    /// Make it before any view of the document, so that results are dropped before views see an edit.
    LiveRun(const Document& document, const QString& workerProgram);
    ~LiveRun() override;

    const LiveResults& results() const { return results_; }
    std::vector<Diagnostic> problems() const {
        return results_.problems(document_.graph(), document_.analysis());
    }

    const SizedModel& sized() const;

    /// With the document's symbols as far as those can be followed, and else at those sizes. Null if neither
    /// tells.
    const ValueFacts* factsOf(Value value) const;

    /// Some nodes are left out of the plan, because they or what they read have errors.
    bool runsOnlyInPart() const;

    const LatencyHistory& history() const { return history_; }

    /// Of the machine that ran the plan. They are measured soon after the first runs.
    const std::optional<Ceilings>& ceilings() const { return ceilings_; }
    void measureCeilings();

    Pins& pins() { return pins_; }

    /// The results come from a file, until an edit or a run replaces them.
    bool showsRecording() const { return recorded_ != nullptr; }

    /// Its model must be the document's.
    void showRecording(const Recording& recording);

    /// Without the pinned tensors' contents, which fetch() gets. Empty until a run has been measured.
    std::optional<Recording> recording() const;

    bool isRunning() const { return running_; }

    /// Starting goes on from a halt to the next break.
    void setRunning(bool running);
    void runOnce();

    /// Whether the worker has been at one turn for seconds, as it is in an endless Loop.
    bool isOverdue() const { return worker_.isBusy() && !overdueTimer_.isActive(); }

    /// Pauses, and ends an overdue turn at once.
    void stop();

    /// While the window is busy with a file, no turn starts: its times would be wrong. Calls come in pairs.
    void setSuspended(bool suspended);
    bool isSuspended() const { return suspensions_ > 0; }
    void stepSample(int distance);

    const LiveSettings& settings() const { return settings_; }
    void setSettings(const LiveSettings& settings);

    /// Another takes a new worker. Throws Error for a bad host.
    void moveTo(const WorkerPlace& place);
    const WorkerPlace& place() const { return worker_.place(); }

    const Debugger& debugger() const { return debugger_; }
    void setBreaks(Breaks breaks);

    /// Each pauses the live run.
    void step(StepUnit unit);
    void stepBack();
    void endStepping();

    /// The nodes whose results the canvas shows as small pictures.
    void wantThumbnails(std::vector<NodeId> nodes);

    /// For a Lens.
    std::int64_t newViewer() { return ++viewerCount_; }
    void watch(const Watch& watch);
    void unwatch(std::int64_t viewer);

    /// Gets a tensor for each subject: empty if it was dead, or the model changed first.
    using Fetched = std::function<void(const std::vector<std::optional<Tensor>>&)>;

    /// Asks for whole tensors of the sample that is shown. `done` is called once, later.
    void fetch(const std::vector<Subject>& subjects, Fetched done);

    /// Meanwhile its own worker rests, and the results come from the turns of another, which trains.
    bool followsTraining() const { return followsTraining_; }
    void setFollowsTraining(bool follows);

    /// Adds what the views want to a request that has its TrainingRequest. False if they want nothing.
    bool addToTrainingTurn(TurnRequest& request);
    void acceptTrainingTurn(TurnReply reply);

    qint64 workerProcessId() const { return worker_.processId(); }

signals:
    /// About five times a second while running, and at once after any other change.
    void updated();

    /// The capture is another, or has gone. updated() follows.
    void captured();

    /// A stepped run has come to stand at another place, just after this node.
    void halted(ty::NodeId id);
    void settingsChanged();

    /// The window has drawn what the last one brought, or a view wants something.
    void readyForTrainingTurn();
    void workerRestarted(const QString& message);

protected:
    /// Notes input that arrives while runs are being timed.
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Fetch {
        std::vector<Subject> subjects;
        Fetched done;
    };

    void followDocument(Change change);
    void dropResults();
    void restart();
    void leaveRecording();
    const Halt* wantedHalt() const;
    void followDebugger();
    void schedule(int delayMs = 0);
    void takeTurn();
    bool yieldsToUser() const;
    std::optional<TurnRequest> nextRequest();
    CaptureRequest nextFetch() const;
    void addCapture(TurnRequest& request);
    void accept(const TurnReply& reply);
    void acceptCapture(const Capture& capture);
    void record(const Samples& samples);
    void publish();
    void recover(const QString& cause);
    void abandonTurn();

    const Document& document_;
    WorkerClient worker_;
    LiveSettings settings_;

    bool running_ = true;
    int suspensions_ = 0;
    bool wantsOneRun_ = false;
    bool followsTraining_ = false;
    bool ranBeforeTraining_ = false;
    bool workerHasGraph_ = false; ///< While false, whatever the worker says is stale.
    bool disturbed_ = false;
    int deathsInARow_ = 0;

    bool owesPublishing_ = false;

    Pins pins_;
    Debugger debugger_;
    std::int64_t viewerCount_ = 0;
    CaptureRequest wantedCapture_;
    std::optional<CaptureRequest> askedCapture_;
    std::optional<BreakSearch> askedSearch_;
    std::optional<std::pair<std::int64_t, Place>> announcedHalt_; ///< With its sample.
    std::deque<Fetch> fetches_;
    std::unique_ptr<RecordedTensors> recorded_;

    std::optional<Ceilings> ceilings_;
    int ceilingTriesLeft_ = 0;

    mutable SizedModel sized_; ///< Brought up to date when it is asked for.
    mutable bool isSizedStale_ = true;
    LiveResults results_;
    Recorder recorder_;
    SharedSteps steps_;
    LatencyHistory history_;

    QTimer turnTimer_;
    QTimer patienceTimer_; ///< Runs while an unwanted turn is still going.
    QTimer overdueTimer_;
    QTimer inputPauseTimer_;
    QElapsedTimer sinceInput_;
    QElapsedTimer sincePublished_;
    QElapsedTimer sinceSampleChanged_;
    QElapsedTimer sinceTurnBegan_;
    QElapsedTimer sinceCompiled_;
};

} // namespace ty::ui
