#include "widgets/model/study_run.h"

#include "engine/io/model_file.h"
#include "widgets/charts/plain_text.h"

#include <nlohmann/json.hpp>

namespace ty::ui {

namespace {

QStringList optionsOf(const RunSettings& settings, const QString& prefix) {
    const Texts off = settings.optimisations.namesOfThoseOff();
    return {prefix + "threads=" + QString::number(settings.threads > 0 ? settings.threads : defaultThreads()),
            prefix + "backend=" + (settings.backend == BackendKind::OneDnn ? "onednn" : "reference"),
            prefix + "precision=" + toQt(nameOf(settings.precision)),
            prefix + "without=" + toQt(off.empty() ? "none" : join(off, ","))};
}

} // namespace

StudyRun::~StudyRun() {
    blockSignals(true);
    cancel();
}

QStringList StudyRun::optionsFor(const RunSettings& settings) const {
    QStringList options = optionsOf(settings, "--");
    if (const QString isa = live_.place().instructionSet; !isa.isEmpty())
        options << "--isa=" + isa;
    return options;
}

StudyRun::Job StudyRun::comparing(const Graph& baseline, const RunSettings& before, const Graph& other,
                                  const RunSettings& after) const {
    const QStringList options = optionsFor(after) + optionsOf(before, "--baseline-");
    return {"Comparing",
            "compare",
            {withDims(baseline, live_.settings().dims), withDims(other, live_.settings().dims)},
            options};
}

void StudyRun::start(const QObject* owner, Job job) {
    cancel();
    owner_ = owner;
    live_.setSuspended(true);
    folder_ = std::make_shared<QTemporaryDir>();
    progress_ = 0;
    writer_.start([this, folder = folder_, graphs = std::exchange(job.graphs, {})] {
        QStringList files;
        QString failure;
        try {
            for (const Graph& graph : graphs) {
                files << folder->filePath(QString("model%1.tyard").arg(files.size()));
                saveModel(files.last().toStdString(), {graph});
            }
        } catch (const std::exception& error) {
            failure = error.what();
        }
        QMetaObject::invokeMethod(
            this,
            [=, this] {
                if (folder == folder_ && failure.isEmpty())
                    launch(files);
                else if (folder == folder_)
                    finish(failure);
            },
            Qt::QueuedConnection);
    });
    job_ = std::move(job);
    emit updated();
}

void StudyRun::launch(const QStringList& files) {
    if (!job_)
        return;
    process_ = new QProcess(this);
    connect(process_, &QProcess::readyReadStandardOutput, this, &StudyRun::readProgress);
    connect(process_, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
        const QString said = QString::fromUtf8(process_->readAllStandardError());
        QStringList causes = said.split('\n', Qt::SkipEmptyParts);
        causes.removeIf([](const QString& line) {
            return line.startsWith("note: ") || line.startsWith("Run with --help");
        });
        if (status == QProcess::NormalExit && code == 0)
            finish({});
        else
            finish(causes.isEmpty() ? "its process stopped" : causes.join('\n').remove("error: "));
    });
    connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            finish(process_->errorString());
    });
    process_->start(program_,
                    QStringList{job_->command} + files + job_->options +
                        QStringList{"--tell-progress", "--json=" + folder_->filePath("report.json")});
}

void StudyRun::readProgress() {
    while (process_->canReadLine()) {
        if (const QList<QByteArray> words = process_->readLine().trimmed().split(' ');
            words.size() == 2 && words[0] == "progress")
            progress_ = words[1].toDouble();
    }
    emit updated();
}

void StudyRun::finish(const QString& failure) {
    const Job job = job_.value_or(Job());
    const std::shared_ptr<QTemporaryDir> folder = folder_;
    cancel();
    if (!failure.isEmpty())
        return job.failed(failure);
    try {
        readingJson([&] { job.done(parseJson(readFile(folder->filePath("report.json").toStdString()))); });
    } catch (const Error& error) {
        job.failed(error.what());
    }
}

void StudyRun::cancelJobOf(const QObject* owner) {
    if (owner == owner_)
        cancel();
}

void StudyRun::cancel() {
    if (QProcess* process = std::exchange(process_, nullptr)) {
        process->disconnect(this);
        process->kill();
        process->waitForFinished(1000);
        process->deleteLater();
    }
    folder_.reset();
    if (std::exchange(job_, std::nullopt)) {
        live_.setSuspended(false);
        emit updated();
    }
}

} // namespace ty::ui
