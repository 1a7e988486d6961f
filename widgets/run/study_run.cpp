#include "widgets/run/study_run.h"

#include "widgets/common/plain_text.h"

namespace ty::ui {

StudyRun::StudyRun(const Document& document, LiveRun& live, RunList& runs, const QString& workerProgram)
    : document_(document), live_(live), runs_(runs), workerProgram_(workerProgram), worker_(workerProgram) {
    connect(&worker_, &WorkerClient::replied, this, &StudyRun::finish);
    connect(&worker_, &WorkerClient::died, this, [this](const QString& cause) {
        finish(JobFailure{std::format("its process stopped ({})", cause.toStdString())});
    });
    connect(&worker_, &WorkerClient::progressed, this, [this](const JobProgress& progress) {
        progress_ = progress.done;
        if (progress.written)
            emit wrote(*progress.written);
        if (progress.found)
            emit found(*progress.found);
        emit updated();
    });
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change == Change::Replaced)
            leave();
    });
}

StudyRun::~StudyRun() {
    blockSignals(true);
    leave();
}

StudiedModel StudyRun::studied(const Graph& graph, RunSettings settings) const {
    settings.phase = Phase::Inference;
    return {withDims(graph, live_.settings().dims), settings};
}

QString StudyRun::describe() const {
    QString title = pending_ ? pending_->title : QString();
    if (!remote_)
        return title;
    return title + " on " + toQt(remote_->job().host) + (remote_->isLinkLost() ? ", out of reach" : "");
}

bool StudyRun::begin(const Receiver& receiver) {
    if (isTraining()) {
        receiver.failed(describe() + " is under way; stop that first");
        return false;
    }
    cancel();
    live_.setSuspended(true);
    pending_ = receiver;
    progress_ = 0;
    return true;
}

void StudyRun::start(const Receiver& receiver, Request job) {
    if (!begin(receiver))
        return;
    const WorkerLocation& location = live_.location();
    // Text is written here, since each token is shown as it comes.
    if (location.isRemote() && !std::holds_alternative<GenerateJob>(job)) {
        follow(location,
               {location.host, newId(), receiver.title,
                enrolled_.contains(receiver.title) ? runs_.store().folder() : Path(),
                receiver.isKept ? "" : hashOfGraph(document_.graph())},
               job);
    } else {
        worker_.moveTo({.instructionSet = location.instructionSet});
        worker_.send(std::move(job));
    }
    emit updated();
}

void StudyRun::attach(const LeftJob& job) {
    const auto receiver = enrolled_.find(job.title);
    if (receiver != enrolled_.end() && begin(receiver->second))
        follow({job.host}, job, std::nullopt);
    emit updated();
}

void StudyRun::follow(const WorkerLocation& location, const LeftJob& job,
                      const std::optional<Request>& request) {
    try {
        remote_ = new HostJobClient(this, workerProgram_, location, job, request);
    } catch (const Error& error) {
        return finish(JobFailure{error.what()});
    }
    connect(remote_, &HostJobClient::updated, this, [this] {
        progress_ = remote_->progress();
        emit updated();
    });
    const std::string graphHash = request ? "" : job.graphHash;
    connect(remote_, &HostJobClient::finished, this, [this, graphHash](const Reply& reply) {
        const bool holds = graphHash.empty() || graphHash == hashOfGraph(document_.graph());
        finish(holds ? reply : Reply(JobFailure{"the model has changed since that was started"}));
    });
}

void StudyRun::finish(const Reply& reply) {
    const std::optional<Receiver> finished = pending_;
    end();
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

/// The client of a host lives on until the job has stopped there, and its runs have been fetched.
void StudyRun::cancel() {
    if (remote_)
        remote_->stop();
    end();
}

void StudyRun::leave() {
    if (remote_ && !remote_->job().store.empty())
        delete remote_;
    cancel();
}

void StudyRun::end() {
    worker_.kill();
    if (remote_)
        std::exchange(remote_, nullptr)->disconnect(this);
    if (const std::optional<Receiver> ended = std::exchange(pending_, std::nullopt)) {
        live_.setSuspended(false);
        if (ended->isKept)
            runs_.refresh();
        emit updated();
    }
}

} // namespace ty::ui
