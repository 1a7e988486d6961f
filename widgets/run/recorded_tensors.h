#pragma once

#include "engine/report/recording.h"

#include <QObject>
#include <QThreadPool>

namespace ty::ui {

/// Digests a recording's tensors as the worker would. It uses its own thread, since a tensor may be huge.
class RecordedTensors : public QObject {
    Q_OBJECT

public:
    explicit RecordedTensors(const Recording& recording);

    /// Computes the watches' results and emits seen(). Drops any earlier request that has not started.
    void inspect(const std::vector<Watch>& watches);
    std::optional<Tensor> whole(const TensorRef& tensorRef) const;

signals:
    void seen(const std::vector<ty::WatchResult>& watchResults);

private:
    struct Entry {
        TensorRef tensorRef;
        std::optional<Tensor> whole;
        std::optional<DigestedTensor> digested; ///< Only thread_ touches it.
    };

    WatchResult resultOf(const Watch& watch);

    std::vector<Entry> entries_;
    QThreadPool thread_; ///< Declared last, so that its tasks finish before entries_ is destroyed.
};

} // namespace ty::ui
