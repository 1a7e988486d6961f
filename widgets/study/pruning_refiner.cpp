#include "widgets/study/pruning_refiner.h"

#include "engine/shrink/data_parts.h"
#include "widgets/common/plain_text.h"
#include "widgets/study/study_controls.h"

namespace ty::ui {

PruningRefiner::PruningRefiner(Document& document, const LiveRun& live, const QString& workerProgram,
                               QObject* parent)
    : QObject(parent), document_(document), live_(live), worker_(workerProgram) {
    connect(&document, &Document::pruned, this, &PruningRefiner::start);
    connect(&document, &Document::changed, this, &PruningRefiner::drop);
    connect(&document, &Document::lockChanged, this, &PruningRefiner::drop);
    connect(&worker_, &WorkerClient::replied, this, &PruningRefiner::finish);
    connect(&worker_, &WorkerClient::died, this, &PruningRefiner::giveUp);
}

void PruningRefiner::start(const Pruning& pruning) {
    CutJob job = cutJobFor(document_, live_, pruning.before, pruning.cuts);
    if (job.data.path.empty() && !storesSamples(pruning.before))
        return emit reported("Pruned by the weights alone; with data, less is lost");
    unrefined_ = pruning.after;
    worker_.moveTo(live_.location());
    worker_.send(std::move(job));
    emit reported("Refining the pruning from the data…");
}

void PruningRefiner::finish(const Reply& reply) {
    if (const auto* failure = std::get_if<JobFailure>(&reply))
        return giveUp(toQt(failure->message));
    const auto* result = std::get_if<CutResult>(&reply);
    if (!result || !unrefined_)
        return giveUp("its process gave a reply of another kind");
    // Only the difference is taken over, because the edit may have done more than prune.
    const Patch refinement = Patch::between({*unrefined_}, {result->graph}).first;
    unrefined_.reset();
    worker_.kill();
    try {
        document_.edit(
            document_.history().undoText(), [&](Model& model) { refinement.applyTo(model); },
            UndoStep::Previous);
        emit reported("The pruning was refined from the data");
    } catch (const Error& error) {
        giveUp(toQt(error.what()));
    }
}

void PruningRefiner::giveUp(const QString& cause) {
    unrefined_.reset();
    worker_.kill();
    emit reported("The pruning was not refined: " + cause);
}

void PruningRefiner::drop() {
    if (unrefined_)
        giveUp("the document changed first");
    else
        emit reported({});
}

} // namespace ty::ui
