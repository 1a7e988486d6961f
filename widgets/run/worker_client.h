#pragma once

#include "engine/worker/reply_reader.h"
#include "engine/worker/worker_location.h"

#include <QObject>
#include <QProcess>
#include <QThreadPool>
#include <deque>

namespace ty::ui {

/// A client that does not wait for its worker, so that the window stays responsive. The worker is started
/// when a request needs it.
class WorkerClient : public QObject {
    Q_OBJECT

public:
    explicit WorkerClient(QString program) : program_(std::move(program)) {}
    ~WorkerClient() override;

    /// One request at a time: replied() or died() ends it. A new worker has no graph.
    void send(Request request);
    bool isBusy() const { return busy_; }

    /// Asks the worker to reply early, because the current request's result is no longer wanted.
    void interrupt();

    /// Kills the current worker, so that the next request starts one at `location`. Throws Error for a bad
    /// host.
    void moveTo(const WorkerLocation& location);
    const WorkerLocation& location() const { return location_; }

    /// Kills the worker at once, without emitting died().
    void kill();

    /// 0 when there is no worker.
    qint64 processId() const { return process_ ? process_->processId() : 0; }

signals:
    void progressed(const ty::JobProgress& progress);
    void replied(const ty::Reply& reply);
    void died(const QString& cause);

private:
    void start();
    void transmit(const FramePieces& frame);
    void sendMore();
    void receive();

    void giveUp(const QString& cause);

    QString program_;
    WorkerLocation location_;
    QProcess* process_ = nullptr;
    std::shared_ptr<MessageCodec> codec_ = std::make_shared<MessageCodec>(); ///< One for each process.
    std::deque<Tensor> unsent_;
    std::size_t sentOfFirst_ = 0;
    ReplyReader replies_;
    bool busy_ = false;
    bool mayInterrupt_ = false; ///< False for a request with a graph, whose frame may still be being written.
    QThreadPool encoder_;
};

} // namespace ty::ui
