#pragma once

#include "widgets/document/document.h"
#include "widgets/run/debugger.h"
#include "widgets/run/input_monitor.h"
#include "widgets/run/pins.h"
#include "widgets/run/result_store.h"
#include "widgets/run/sample_list.h"
#include "widgets/run/tensor_requests.h"
#include "widgets/run/worker_client.h"

#include <QElapsedTimer>
#include <QTimer>

namespace ty {
struct Recording;
} // namespace ty

namespace ty::ui {

class RecordedTensors;

/// Keeps a worker running the document's newest graph, one time slice after another. The results go to the
/// store.
class LiveRun : public QObject {
    Q_OBJECT

public:
    /// Construct it before any view of the document, so that results are dropped before views see an edit.
    LiveRun(const Document& document, ResultStore& store, const QString& workerProgram);
    ~LiveRun() override;

    ResultStore& store() const { return store_; }
    TensorRequests& tensorRequests() { return requests_; }
    void measureCeilings();
    bool isMeasuringCeilings() const { return ceilingTriesLeft_ > 0; }

    Pins& pins() { return pins_; }

    /// Whether the results come from a recording. An edit or a run replaces them.
    bool showsRecording() const { return recorded_ != nullptr; }
    const std::string& recordingTitle() const { return recordingTitle_; }

    /// The recording's model must be the document's.
    void showRecording(const Recording& recording);

    /// The current results as a recording, without the pinned tensors' contents, which
    /// TensorRequests::fetch() gets. Empty until a run has been measured.
    std::optional<Recording> recording() const;

    bool isRunning() const { return running_; }

    /// Starting a paused run continues it to the next breakpoint.
    void setRunning(bool running);
    void runOnce();

    /// Whether the current time slice has already taken seconds, as it does in an endless Loop.
    bool isOverdue() const { return worker_.isBusy() && !overdueTimer_.isActive(); }

    /// Stops running, and kills the worker if its time slice is overdue.
    void stop();

    /// While suspended, as during file I/O or a study, no time slice starts, since its times would be wrong.
    /// Calls nest: match each `true` with a `false`.
    void setSuspended(bool suspended);
    bool isSuspended() const { return suspensions_ > 0; }
    /// It passes over samples outside the store's range of sizes, and those that the list's filter leaves
    /// out.
    void stepSample(int distance);

    /// Stays on this sample, while the run goes on.
    void showSample(std::int64_t sample);

    /// Whether a continuous run shows one sample after another.
    bool isPlaying() const { return isPlaying_; }
    void setPlaying(bool isPlaying);

    SampleList& samples() { return samples_; }
    /// The capture follows this with a delay.
    std::int64_t shownSample() const { return sample_; }

    const LiveSettings& settings() const { return settings_; }
    void setSettings(const LiveSettings& settings);

    /// Whether the run is on the document's data set, if it has one, or on the Inputs' own samples.
    void setUsesData(bool usesData);

    /// Reads the document's data set again, and goes back to all of its samples.
    void reloadData();

    /// Runs only these samples of the document's data set, by their numbers in it, and stays on the one at
    /// `shown` among them. `title` says what they are.
    void runSamples(const QString& title, const std::vector<std::int64_t>& samples, std::int64_t shown = 0);
    const QString& chosenTitle() const { return chosenTitle_; }

    /// Changing the location starts a new worker. Throws Error for a bad host.
    void moveTo(const WorkerLocation& location);
    const WorkerLocation& location() const { return worker_.location(); }

    const Debugger& debugger() const { return debugger_; }
    void setBreakpoints(Breakpoints breakpoints);

    /// step() and endStepping() also stop continuous running.
    void step(StepUnit unit);
    void stepBack();
    void endStepping();

    /// While following training, the live run has no worker, and its results come from the training worker.
    bool followsTraining() const { return followsTraining_; }
    void setFollowsTraining(bool follows);

    /// Adds what the views want to a request for training. Returns false if they want nothing.
    bool addViewRequests(TrainingRequest& request);
    void acceptTrainingSlice(LiveReply reply);

    qint64 workerProcessId() const { return worker_.processId(); }

signals:

    /// The run has paused at a new position, just after this node.
    void paused(ty::NodeId id);
    void settingsChanged();

    /// The window has drawn the last training time slice's results, or a view has a new request.
    void readyForTrainingSlice();
    void workerRestarted(const QString& message);

private:
    void followDocument(Change change);
    DataReference wantedData() const;
    void followData(const std::vector<std::int64_t>& chosen);
    void followGivenSamples();
    void dropResults();
    void restart();
    void leaveRecording();
    const Pause* wantedPause() const;
    CaptureRequest wantedCapture() const;
    void forgetCeilings();
    void schedule(int delayMs = 0);
    void runSlice();
    bool yieldsToUser() const;
    std::optional<LiveRequest> nextRequest();
    std::optional<CaptureRequest> nextFetch() const;
    void answerFromRecording();
    void addCapture(LiveRequest& request);
    bool wantsOutcomesNow();
    void accept(const LiveReply& reply);
    void acceptCapture(const Capture& capture);
    void record(const Samples& samples);
    void publish();
    void recover(const QString& cause);
    void abandonSlice();

    const Document& document_;
    ResultStore& store_;
    WorkerClient worker_;
    InputMonitor input_;
    LiveSettings settings_;

    bool running_ = true;
    int suspensions_ = 0;
    bool wantsOneRun_ = false;
    bool followsTraining_ = false;
    bool ranBeforeTraining_ = false;
    bool workerHasGraph_ = false; ///< While this is false, the worker's replies are stale.

    int consecutiveCrashes_ = 0;

    bool isPublishPending_ = false;

    bool usesData_ = true;
    bool isPlaying_ = true;
    bool askedForOutcomes_ = false; ///< In the latest time slice.
    QString chosenTitle_;
    SampleList samples_;
    Pins pins_;
    Debugger debugger_;
    TensorRequests requests_;
    std::int64_t sample_ = 0; ///< The index of the sample that is shown.
    std::optional<CaptureRequest> askedCapture_;
    std::optional<BreakpointSearch> askedSearch_;
    /// The sample and the position that paused() last reported.
    std::optional<std::pair<std::int64_t, RunPosition>> announcedPause_;

    std::unique_ptr<RecordedTensors> recorded_;

    std::string recordingTitle_;
    int ceilingTriesLeft_ = 0;

    QTimer sliceTimer_;
    QTimer abandonTimer_; ///< Limits the wait for a time slice whose result is no longer wanted.
    QTimer overdueTimer_;
    QTimer inputPauseTimer_;

    QElapsedTimer sincePublished_;
    QElapsedTimer sinceSampleChanged_;
    QElapsedTimer sinceSliceBegan_;
    QElapsedTimer sinceCompiled_;
};

} // namespace ty::ui
