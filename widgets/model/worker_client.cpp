#include "widgets/model/worker_client.h"

#include <cstring>
#include <utility>

namespace ty::ui {

WorkerClient::~WorkerClient() { kill(); }

void WorkerClient::start() {
    process_ = new QProcess(this);
    process_->setProcessChannelMode(QProcess::ForwardedErrorChannel);
    connect(process_, &QProcess::readyReadStandardOutput, this, &WorkerClient::receive);
    connect(process_, &QProcess::bytesWritten, this, &WorkerClient::sendMore);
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
    mayHurry_ = !request.graph;
    if (!request.graph) {
        transmit(codec_->encodeInPieces(request));
        return;
    }
    // A large graph takes many frames' time to write out.
    encoder_.start([this, request, codec = codec_] {
        FramePieces frame;
        QString failure;
        try {
            frame = codec->encodeInPieces(request);
        } catch (const std::exception& error) {
            failure = error.what();
        }
        QMetaObject::invokeMethod(
            this,
            [this, codec, failure, encoded = std::move(frame)] {
                if (codec != codec_)
                    return; // The worker that it was meant for has gone.
                if (failure.isEmpty())
                    transmit(encoded);
                else
                    giveUp(failure);
            },
            Qt::QueuedConnection);
    });
}

void WorkerClient::hurry() {
    if (busy_ && std::exchange(mayHurry_, false))
        process_->write(QByteArrayView(hurryFrame).toByteArray());
}

void WorkerClient::transmit(const FramePieces& frame) {
    process_->write(frame.head.data(), std::ssize(frame.head));
    unsent_.assign(frame.tail.begin(), frame.tail.end());
    sendMore();
}

/// QProcess copies what it is given, so it gets the weights only as fast as the worker reads them.
void WorkerClient::sendMore() {
    constexpr qint64 pieceBytes = 1 << 18;
    while (!unsent_.empty() && process_->bytesToWrite() < pieceBytes) {
        const std::string_view piece = asText(unsent_.front().serialised()).substr(sentOfFirst_, pieceBytes);
        process_->write(QByteArrayView(piece).toByteArray());
        sentOfFirst_ += piece.size();
        if (piece.size() < pieceBytes) {
            unsent_.pop_front();
            sentOfFirst_ = 0;
        }
    }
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
    codec_ = std::make_shared<RequestCodec>();
    unsent_.clear();
    sentOfFirst_ = 0;
    received_.clear();
    greeted_ = false;
    busy_ = false;
}

void WorkerClient::giveUp(const QString& cause) {
    kill();
    emit died(cause);
}

} // namespace ty::ui
