#pragma once

#include "widgets/run/tensor_subscription.h"
#include "widgets/tensors/tensor_facts.h"

#include <QTimer>

namespace ty::ui {

/// Keeps a viewer supplied with one subject: its facts, and its latest digest or the reason why there is
/// none. A digest stays while the next is on its way, even across an edit.
class TensorFeed : public QObject {
    Q_OBJECT

public:
    TensorFeed(const Document& document, LiveRun& live);

    /// Without a subject, `hint` is the reason.
    void setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint);
    const std::optional<TensorRef>& tensorRef() const { return tensorRef_; }

    /// Of a table.
    void stepLeaf(std::int64_t distance);

    /// The leaf is the feed's own. Without a window it costs the worker nothing.
    void ask(std::optional<DigestWindow> window);

    /// Known before the first digest where the graph tells them.
    const TensorFacts* facts() const { return facts_ ? &*facts_ : nullptr; }
    const TensorDigest* digest() const { return digest_ ? &*digest_ : nullptr; }

    /// Why there is no digest. Empty at first, since most arrive before it could be read.
    const QString& reason() const { return reason_; }

    /// What to beware of in the digest.
    const QString& remark() const { return remark_; }

    /// The digest is from before an edit, and its successor is taking a while.
    bool isStale() const { return isStale_; }

signals:
    /// Nothing that was shown applies any more.
    void restarted();
    void factsChanged();
    void changed();

private:
    void restart(const QString& reason);
    void followDocument(Change change);
    void learn(ElementType element, const Extents& extents);
    void refresh();
    void showLateness();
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
    QTimer patience_;
};

} // namespace ty::ui
