#include "widgets/model/worker_client.h"

#include <cstring>
#include <utility>

namespace ty::ui {

WorkerClient::~WorkerClient() { kill(); }

void WorkerClient::start() {
    process_ = new QProcess(this);
    process_->setProcessChannelMode(QProcess::ForwardedErrorChannel);
    connect(process_, &QProcess::readyReadStandardOutput, this, &WorkerClient::receive);
    connect(process_, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
        // After a crash, the code is the signal's number.
        giveUp(status == QProcess::CrashExit ? QString(::strsignal(code)).toLower()
                                             : QString("exit status %1").arg(code));
    });
    connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            giveUp(process_->errorString());
    });
    process_->start(program_, {"worker"});
}

void WorkerClient::send(const TurnRequest& request) {
    if (!process_)
        start();
    if (!process_)
        return; // It failed to start, and died() has said so.
    busy_ = true;
    const std::string frame = codec_.encode(request);
    process_->write(frame.data(), std::ssize(frame));
}

void WorkerClient::receive() {
    received_ += process_->readAllStandardOutput().toStdString();
    if (!greeted_) {
        if (received_.size() < workerGreeting.size())
            return;
        if (!received_.starts_with(workerGreeting)) {
            giveUp("it is of another version");
            return;
        }
        received_.erase(0, workerGreeting.size());
        greeted_ = true;
    }
    TurnReply reply;
    try {
        if (received_.size() < frameLengthBytes || received_.size() < frameSize(received_))
            return;
        reply = decodeReply(std::exchange(received_, {}));
    } catch (const Error& error) {
        giveUp(error.what());
        return;
    }
    busy_ = false;
    emit replied(reply);
}

void WorkerClient::kill() {
    if (QProcess* process = std::exchange(process_, nullptr)) {
        process->disconnect(this);
        process->kill();
        process->waitForFinished(1000);
        process->deleteLater();
    }
    codec_ = {};
    received_.clear();
    greeted_ = false;
    busy_ = false;
}

void WorkerClient::giveUp(const QString& cause) {
    kill();
    emit died(cause);
}

} // namespace ty::ui
