#include "widgets/model/worker_client.h"

#include <cstring>
#include <utility>

namespace ty::ui {

WorkerClient::~WorkerClient() { kill(); }

void WorkerClient::start() {
    process_ = new QProcess(this);
    process_->setProcessChannelMode(place_.isRemote() ? QProcess::SeparateChannels
                                                      : QProcess::ForwardedErrorChannel);
    connect(process_, &QProcess::readyReadStandardOutput, this, &WorkerClient::receive);
    connect(process_, &QProcess::bytesWritten, this, &WorkerClient::sendMore);
    connect(process_, &QProcess::finished, this,
            [this](int code, QProcess::ExitStatus status) { giveUp(causeOfExit(code, status)); });
    connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            giveUp(place_.isRemote() ? "ssh could not be started: " + process_->errorString()
                                     : process_->errorString());
    });
    const QStringList words = place_.commandLine(program_);
    process_->start(words.first(), words.mid(1));
}

QString WorkerClient::causeOfExit(int code, QProcess::ExitStatus status) {
    constexpr int commandNotFound = 127;
    if (status == QProcess::CrashExit)
        return QString(::strsignal(code)).toLower(); // The code is the signal's number.
    if (place_.isRemote() && code == commandNotFound)
        return "tensoryard is not on its PATH, nor in ~/.local/bin";
    const QString said =
        place_.isRemote() ? QString::fromUtf8(process_->readAllStandardError().right(600)).simplified() : "";
    return said.isEmpty() ? QString("exit status %1").arg(code) : said;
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
    constexpr qint64 pieceBytes = 1 << 20;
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

/// A shell's start-up files may print something first.
bool WorkerClient::takeGreeting() {
    constexpr std::size_t mostChatter = 1 << 16;
    const std::size_t start = received_.find(workerGreeting.substr(0, workerGreeting.find(',')));
    const std::size_t end = start == std::string::npos ? start : received_.find('\n', start);
    if (end == std::string::npos && received_.size() < mostChatter)
        return false;
    greeted_ = end != std::string::npos && received_.compare(start, end + 1 - start, workerGreeting) == 0;
    if (greeted_)
        received_.erase(0, end + 1);
    else
        giveUp("it is of another version of Tensoryard");
    return greeted_;
}

void WorkerClient::receive() {
    received_ += process_->readAllStandardOutput().toStdString();
    if (!greeted_ && !takeGreeting())
        return;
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

void WorkerClient::moveTo(const WorkerPlace& place) {
    if (place.isRemote())
        checkHost(place.host);
    kill();
    place_ = place;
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
