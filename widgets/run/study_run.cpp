#include "widgets/run/study_run.h"

#include "widgets/common/plain_text.h"

namespace ty::ui {

StudyRun::StudyRun(LiveRun& live, const QString& workerProgram) : live_(live), worker_(workerProgram) {
    connect(&worker_, &WorkerClient::replied, this, &StudyRun::finish);
    connect(&worker_, &WorkerClient::died, this, [this](const QString& cause) {
        finish(JobFailure{std::format("its process stopped ({})", cause.toStdString())});
    });
    connect(&worker_, &WorkerClient::progressed, this, [this](const JobProgress& progress) {
        progress_ = progress.done;
        if (progress.written)
            emit wrote(*progress.written);
        emit updated();
    });
}

StudyRun::~StudyRun() {
    blockSignals(true);
    cancel();
}

StudiedModel StudyRun::studied(const Graph& graph, RunSettings settings) const {
    settings.phase = Phase::Inference;
    return {withDims(graph, live_.settings().dims), settings};
}

void StudyRun::begin(Request job, Pending pending) {
    cancel();
    live_.setSuspended(true);
    pending_ = std::move(pending);
    progress_ = 0;
    emit updated();
    worker_.moveTo({.instructionSet = live_.location().instructionSet});
    worker_.send(std::move(job));
}

void StudyRun::finish(const Reply& reply) {
    const std::optional<Pending> finished = pending_;
    cancel();
    if (!finished)
        return;
    if (const auto* failure = std::get_if<JobFailure>(&reply))
        finished->failed(toQt(failure->message));
    else
        finished->done(reply);
}

void StudyRun::cancelJobOf(const QObject* owner) {
    if (isBusyFor(owner))
        cancel();
}

void StudyRun::cancel() {
    worker_.kill();
    if (std::exchange(pending_, std::nullopt)) {
        live_.setSuspended(false);
        emit updated();
    }
}

} // namespace ty::ui
