#pragma once

#include "widgets/run/tensor_subscription.h"
#include "widgets/tensors/tensor_facts.h"

#include <QTimer>

namespace ty::ui {

/// Supplies a viewer with the facts and the latest digest of one tensor, or the reason why there is no
/// digest. The old digest is kept until the next arrives, even across an edit.
class TensorFeed : public QObject {
    Q_OBJECT

public:
    TensorFeed(const Document& document, LiveRun& live);

    /// If `tensorRef` is empty, reason() returns `hint`.
    void setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint);
    const std::optional<TensorRef>& tensorRef() const { return tensorRef_; }

    /// Moves by `distance` entries among the tensors (leaves) of a table value.
    void stepLeaf(std::int64_t distance);

    /// Subscribes to this window of the tensor, with `leaf` replaced by the feed's current leaf. An empty
    /// `window` unsubscribes, so that the worker does no work for this feed.
    void ask(std::optional<DigestWindow> window);

    /// Null until the type is known, either from the graph's analysis or from the first digest.
    const TensorFacts* facts() const { return facts_ ? &*facts_ : nullptr; }
    const TensorDigest* digest() const { return digest_ ? &*digest_ : nullptr; }

    /// Why there is no digest. It stays empty for a short while, since most digests arrive almost at once.
    const QString& reason() const { return reason_; }

    /// A warning to show with the digest, or empty.
    const QString& remark() const { return remark_; }

    /// The digest is from before an edit, and its successor is taking a while.
    bool isStale() const { return isStale_; }

signals:
    /// The feed has dropped its facts and digest, so the viewer must clear what it shows.
    void restarted();
    void factsChanged();
    void changed();

private:
    void restart(const QString& reason);
    void followDocument(Change change);
    void updateFacts(ElementType element, const Extents& extents);
    void refresh();
    void reportDelay();
    QString reasonFor(const WatchResult* result) const;

    const Document& document_;
    LiveRun& live_;
    TensorSubscription subscription_;
    std::optional<TensorRef> tensorRef_;
    std::int64_t leaf_ = 0;
    std::optional<DigestWindow> asked_;

    std::optional<TensorFacts> facts_;
    std::optional<TensorDigest> digest_;
    QString reason_;
    QString remark_;
    bool isStale_ = false;
    QTimer staleTimer_;
};

} // namespace ty::ui
