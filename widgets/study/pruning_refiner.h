#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// After an edit has pruned by the weights alone, makes the same cuts from the document's data, and puts the
/// result into that edit. It has a worker of its own, so the live run and any study go on.
class PruningRefiner : public QObject {
    Q_OBJECT

public:
    PruningRefiner(Document& document, const LiveRun& live, const QString& workerProgram, QObject* parent);

signals:
    /// For the status line. It is empty when the last report no longer applies.
    void reported(const QString& text);

private:
    void start(const Pruning& pruning);
    void finish(const Reply& reply);
    void giveUp(const QString& cause);
    void drop();

    Document& document_;
    const LiveRun& live_;
    WorkerClient worker_;
    std::optional<Graph> unrefined_; ///< Set while the job runs.
};

} // namespace ty::ui
