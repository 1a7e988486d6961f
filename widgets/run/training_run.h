#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// Drives training and evaluation, which run in a worker of their own. Meanwhile the graph is locked, and the
/// live run shows that worker's times and tensors.
class TrainingRun : public QObject {
    Q_OBJECT

public:
    enum class State : std::uint8_t { Idle, Loading, Learning, Paused, Stopping };

    TrainingRun(Document& document, LiveRun& live, const QString& workerProgram);

    State state() const { return state_; }

    /// Call it only while idle, or to replace a preview.
    void start(TrainingOrder order);
    void setPaused(bool isPaused);
    void setRate(double rate) { rate_ = rate; }

    /// Stops training and writes the learned weights to the document. A second call before the worker has
    /// answered kills the worker, and keeps the weights of the last whole epoch.
    void stop();

    /// Resets the layers that came from the palette to their seeded weights, as an edit. Call it only while
    /// idle.
    void reseed();

    /// Resizes an untrained model for the document's data set, and gives it what it needs to read that data.
    void fit();

    /// Replaces the cards in the results with these samples of the latest test.
    void show(std::vector<std::int64_t> samples);

    const TrainingOrder& order() const { return order_; }
    const Document& document() const { return document_; }
    const ResultStore& store() const { return store_; }
    qint64 workerProcessId() const { return worker_.processId(); }

signals:

    void blamed(ty::NodeId id);

private:
    void runSlice();
    void accept(const TrainingReply& news);
    void record(const TrainingReply& news, TrainingResults& results);
    void setError(const std::string& error);
    void announceState();
    void finish();
    void adoptFit(const TrainingReply& news);
    void send();
    void standardise(const std::vector<InputStatistics>& statistics);
    void edit(const QString& title, const std::function<void(Model&)>& change);
    void setHoldsDocument(bool holds);

    Document& document_;
    LiveRun& live_;
    ResultStore& store_;
    WorkerClient worker_;
    State state_ = State::Idle;
    bool holdsDocument_ = false;

    bool askedForWeights_ = false;
    TrainingOrder order_;
    Graph sent_;          ///< The graph that the order was for.
    int fitsAdopted_ = 0; ///< For this order.
    double rate_ = 0;
    std::vector<std::int64_t> wantedCards_;

    int runCount_ = 0;
    NamedTensors weights_; ///< The latest weights that the worker has sent.
};

} // namespace ty::ui
