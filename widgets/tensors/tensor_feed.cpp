#include "widgets/tensors/tensor_feed.h"

#include "widgets/common/plain_text.h"

namespace ty::ui {

TensorFeed::TensorFeed(const Document& document, LiveRun& live)
    : document_(document), live_(live), subscription_(live) {
    constexpr int staleAfterMs = 400;
    staleTimer_.setSingleShot(true);
    staleTimer_.setInterval(staleAfterMs);
    connect(&staleTimer_, &QTimer::timeout, this, &TensorFeed::reportDelay);
    connect(&document, &Document::changed, this, &TensorFeed::followDocument);
    connect(&live.store(), &ResultStore::captured, this, &TensorFeed::refresh);
    // A model that cannot be compiled gives an error and no capture.
    connect(&live.store(), &ResultStore::updated, this, [this] {
        if (!subscription_.result())
            refresh();
    });
}

void TensorFeed::setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint) {
    if (tensorRef && tensorRef == tensorRef_)
        return;
    tensorRef_ = tensorRef;
    leaf_ = 0;
    restart(tensorRef ? QString() : hint);
}

void TensorFeed::stepLeaf(std::int64_t distance) {
    leaf_ += distance;
    restart({});
}

void TensorFeed::restart(const QString& reason) {
    ask(std::nullopt);
    facts_.reset();
    digest_.reset();
    reason_ = reason;
    remark_.clear();
    isStale_ = false;
    emit restarted();
    if (const std::optional<TensorType> type =
            tensorRef_ ? expectedTypeOf(document_, live_, *tensorRef_) : std::nullopt)
        updateFacts(type->element, toExtents(type->shape));
    emit changed();
    refresh();
}

void TensorFeed::ask(std::optional<DigestWindow> window) {
    if (!tensorRef_ || !window) {
        asked_.reset();
        subscription_.release();
        staleTimer_.stop();
        return;
    }
    window->leaf = leaf_;
    if (std::exchange(asked_, window) == window)
        return;
    subscription_.subscribe(*tensorRef_, *window);
    // If the last capture already holds this window, no new capture will arrive to trigger a refresh.
    if (const WatchResult* result = subscription_.result(); !result || result->watch.window == window)
        QMetaObject::invokeMethod(this, &TensorFeed::refresh, Qt::QueuedConnection);
}

void TensorFeed::followDocument(Change change) {
    if (!tensorRef_ || change == Change::Moved)
        return;
    if (change == Change::Replaced || !tensorRef_->existsIn(document_.graph())) {
        setTensorRef(std::nullopt, {});
    } else if (facts_) {
        // A stored weight takes its new shape at once, so what is shown must too.
        const std::optional<TensorType> type = expectedTypeOf(document_, live_, *tensorRef_);
        const bool keepsType = type ? *type == TensorType{facts_->element, toShape(facts_->extents)}
                                    : !facts_->stored.has_value();
        if (keepsType)
            updateFacts(facts_->element, facts_->extents);
        else
            restart({});
    }
}

void TensorFeed::updateFacts(ElementType element, const Extents& extents) {
    if (tensorRef_) {
        facts_ = tensorFactsOf(document_, live_, *tensorRef_, element, extents);
        emit factsChanged();
    }
}

void TensorFeed::refresh() {
    if (!tensorRef_ || !asked_)
        return;
    const WatchResult* result = subscription_.result();
    if (result && result->watch.window.leaf != leaf_)
        result = nullptr;
    const QString reason = result && result->digest ? QString() : reasonFor(result);
    if (!result && reason.isEmpty()) {
        if (!staleTimer_.isActive())
            staleTimer_.start();
        return;
    }
    staleTimer_.stop();
    isStale_ = false;
    reason_ = reason;
    digest_ = result ? result->digest : std::nullopt;
    remark_ = digest_ ? toQt(result->remark) : QString();
    if (digest_) {
        leaf_ = digest_->leaf;
        const bool isStored = digest_->tableType.empty() && storedTensorOf(document_, live_, *tensorRef_);
        const std::optional<Capture>& capture = live_.store().live().capture;
        if (!facts_ || facts_->element != digest_->element() || facts_->extents != digest_->extents ||
            facts_->stored.has_value() != isStored || (capture && capture->tokens != facts_->tokens))
            updateFacts(digest_->element(), digest_->extents);
    }
    emit changed();
}

void TensorFeed::reportDelay() {
    isStale_ = digest_.has_value();
    reason_ = isStale_ ? QString() : "Running…";
    emit changed();
}

QString TensorFeed::reasonFor(const WatchResult* result) const {
    const auto* value = tensorRef_ ? std::get_if<Value>(&tensorRef_->source) : nullptr;
    if (result && !result->remark.empty())
        return toQt(result->remark);
    if (!live_.store().live().error.empty() && (result || !live_.store().live().plan))
        return "The model cannot run. The Problems tab says why.";
    if (!result)
        return {};
    if (value && live_.store().live().deadValues.contains(*value))
        return "Skipped: this sample takes the other branch.";
    return "There is no tensor until this node can run. The Problems tab says what stops it.";
}

} // namespace ty::ui
