#pragma once

#include "widgets/model/live_run.h"

namespace ty::ui {

/// The course of one run, for its curves.
struct TrainingCurves {
    QString title;
    std::int64_t epochs = 1;
    std::int64_t stepsPerEpoch = 1;
    std::vector<StepFigures> steps;
    std::vector<Evaluation> tests; ///< One after each epoch.
};

/// The window's side of training and evaluating, in a worker of their own. Meanwhile the graph is locked, and
/// the live run shows the times and tensors of this one.
class TrainingRun : public QObject {
    Q_OBJECT

public:
    enum class State : std::uint8_t { Idle, Loading, Learning, Paused, Stopping };

    TrainingRun(Document& document, LiveRun& live, const QString& workerProgram);

    State state() const { return state_; }

    /// Only while idle, or in place of a preview.
    void start(TrainingOrder order);
    void setPaused(bool isPaused);
    void setRate(double rate) { rate_ = rate; }

    /// What has been learned enters the document. Asked again before the worker has answered, it ends the
    /// worker, and keeps the weights of the last whole epoch.
    void stop();

    /// Gives the layers from the palette seeded weights again, as an edit. Only while idle.
    void reseed();

    /// Replaces cards() with these samples of the latest test.
    void show(std::vector<std::int64_t> samples);

    const TrainingOrder& order() const { return order_; }
    const std::string& error() const { return error_; }
    const std::optional<DataSummary>& data() const { return data_; }
    const std::vector<SampleCard>& cards() const { return cards_; }
    const std::optional<Evaluation>& test() const { return test_; }

    /// Oldest first. The last is the one in progress, if one is.
    const std::deque<TrainingCurves>& runs() const { return runs_; }
    double samplesPerSecond() const { return samplesPerSecond_; }
    double secondsLeft() const;
    qint64 workerProcessId() const { return worker_.processId(); }

    /// Of the gradients of each node's weights together, and of all in a body. After a run, only those of
    /// zero are left.
    const std::map<NodeId, double>& gradientSizes() const { return gradientSizes_; }
    const Texts& weightsWithoutGradient() const { return withoutGradient_; }

signals:
    void updated();
    void blamed(ty::NodeId id);

private:
    void takeTurn();
    void accept(const TurnReply& reply);
    void record(const TrainingReply& news);
    void measureGradients(std::map<std::string, double> norms);
    void finish();
    void standardise(const std::vector<InputStatistics>& statistics);
    void edit(const QString& title, const std::function<void(Model&)>& change);
    void setHoldsDocument(bool holds);

    Document& document_;
    LiveRun& live_;
    WorkerClient worker_;
    State state_ = State::Idle;
    bool holdsDocument_ = false;

    bool askedForWeights_ = false;
    TrainingOrder order_;
    double rate_ = 0;
    std::vector<std::int64_t> wantedCards_;

    std::string error_;
    std::optional<DataSummary> data_;
    std::vector<SampleCard> cards_;
    std::optional<Evaluation> test_;
    std::deque<TrainingCurves> runs_;
    int runCount_ = 0;
    double samplesPerSecond_ = 0;
    double secondsPerStep_ = 0;
    std::map<NodeId, double> gradientSizes_;
    Texts withoutGradient_;
    NamedTensors weights_; ///< The latest that the worker has sent.
};

} // namespace ty::ui
