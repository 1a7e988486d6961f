#pragma once

#include "engine/worker/wire_format.h"
#include "widgets/model/worker_place.h"

#include <QObject>
#include <QProcess>
#include <QThreadPool>
#include <deque>

namespace ty::ui {

/// The worker process, seen from the window. It is started when a request needs it.
class WorkerClient : public QObject {
    Q_OBJECT

public:
    explicit WorkerClient(QString program) : program_(std::move(program)) {}
    ~WorkerClient() override;

    /// One request at a time: replied() or died() ends it. A new worker has no graph.
    void send(const TurnRequest& request);
    bool isBusy() const { return busy_; }

    /// The reply to the current request is not wanted, so it may as well come early.
    void hurry();

    /// Ends the worker that is elsewhere. Throws Error for a bad host.
    void moveTo(const WorkerPlace& place);
    const WorkerPlace& place() const { return place_; }

    /// Ends the worker at once, with no signal.
    void kill();

    /// 0 when there is no worker.
    qint64 processId() const { return process_ ? process_->processId() : 0; }

signals:
    void replied(const ty::TurnReply& reply);
    void died(const QString& cause);

private:
    void start();
    void transmit(const FramePieces& frame);
    void sendMore();
    void receive();
    bool takeGreeting();
    QString causeOfExit(int code, QProcess::ExitStatus status);
    void giveUp(const QString& cause);

    QString program_;
    WorkerPlace place_;
    QProcess* process_ = nullptr;
    std::shared_ptr<RequestCodec> codec_ = std::make_shared<RequestCodec>(); ///< One for each process.
    std::deque<Tensor> unsent_;
    std::size_t sentOfFirst_ = 0;
    std::string received_;
    bool greeted_ = false;
    bool busy_ = false;
    bool mayHurry_ = false; ///< Not while a frame is being written.
    QThreadPool encoder_;
};

} // namespace ty::ui
