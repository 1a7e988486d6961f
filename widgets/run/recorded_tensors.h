#pragma once

#include "engine/report/recording.h"

#include <QObject>
#include <QThreadPool>

namespace ty::ui {

/// Shows a recording's tensors as the worker would, on a thread of its own, since one may be huge.
class RecordedTensors : public QObject {
    Q_OBJECT

public:
    explicit RecordedTensors(const Recording& recording);

    /// Drops any earlier request that has not been started on.
    void inspect(const std::vector<Watch>& watches);
    std::optional<Tensor> whole(const TensorRef& tensorRef) const;

signals:
    void seen(const std::vector<ty::WatchResult>& watchResults);

private:
    struct Entry {
        TensorRef tensorRef;
        std::optional<Tensor> whole;
        std::optional<DigestedTensor> digested; ///< Only the thread touches it.
    };

    WatchResult resultOf(const Watch& watch);

    std::vector<Entry> entries_;
    QThreadPool thread_; ///< Last, so that it is waited for before the entries go.
};

} // namespace ty::ui
