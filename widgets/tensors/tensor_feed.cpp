#include "widgets/tensors/tensor_feed.h"

#include "widgets/common/plain_text.h"

namespace ty::ui {

TensorFeed::TensorFeed(const Document& document, LiveRun& live)
    : document_(document), live_(live), lens_(live) {
    constexpr int patienceMs = 400;
    patience_.setSingleShot(true);
    patience_.setInterval(patienceMs);
    connect(&patience_, &QTimer::timeout, this, &TensorFeed::showLateness);
    connect(&document, &Document::changed, this, &TensorFeed::followDocument);
    connect(&live.store(), &ResultStore::captured, this, &TensorFeed::look);
    // A model that cannot be compiled gives an error and no capture.
    connect(&live.store(), &ResultStore::updated, this, [this] {
        if (!lens_.sight())
            look();
    });
}

void TensorFeed::setSubject(const std::optional<Subject>& subject, const QString& hint) {
    if (subject && subject == subject_)
        return;
    subject_ = subject;
    leaf_ = 0;
    restart(subject ? QString() : hint);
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
            subject_ ? expectedTypeOf(document_, live_, *subject_) : std::nullopt)
        learn(type->element, toExtents(type->shape));
    emit changed();
    look();
}

void TensorFeed::ask(std::optional<DigestWindow> window) {
    if (!subject_ || !window) {
        asked_.reset();
        lens_.release();
        patience_.stop();
        return;
    }
    window->leaf = leaf_;
    if (std::exchange(asked_, window) == window)
        return;
    lens_.aim(*subject_, *window);
    // If the last capture has just this, no other will come.
    if (const Sight* sight = lens_.sight(); !sight || sight->watch.window == window)
        QMetaObject::invokeMethod(this, &TensorFeed::look, Qt::QueuedConnection);
}

void TensorFeed::followDocument(Change change) {
    if (!subject_ || change == Change::Moved)
        return;
    if (change == Change::Replaced || !subject_->existsIn(document_.graph())) {
        setSubject(std::nullopt, {});
    } else if (facts_) {
        // A stored weight takes its new shape at once, so what is shown must too.
        const std::optional<TensorType> type = expectedTypeOf(document_, live_, *subject_);
        const bool keepsType = type ? *type == TensorType{facts_->element, toShape(facts_->extents)}
                                    : !facts_->stored.has_value();
        if (keepsType)
            learn(facts_->element, facts_->extents);
        else
            restart({});
    }
}

void TensorFeed::learn(ElementType element, const Extents& extents) {
    if (subject_) {
        facts_ = tensorFactsOf(document_, live_, *subject_, element, extents);
        emit factsChanged();
    }
}

void TensorFeed::look() {
    if (!subject_ || !asked_)
        return;
    const Sight* sight = lens_.sight();
    if (sight && sight->watch.window.leaf != leaf_)
        sight = nullptr;
    const QString reason = sight && sight->digest ? QString() : reasonFor(sight);
    if (!sight && reason.isEmpty()) {
        if (!patience_.isActive())
            patience_.start();
        return;
    }
    patience_.stop();
    isStale_ = false;
    reason_ = reason;
    digest_ = sight ? sight->digest : std::nullopt;
    remark_ = digest_ ? toQt(sight->remark) : QString();
    if (digest_) {
        leaf_ = digest_->leaf;
        const bool isStored = digest_->tableType.empty() && storedTensorOf(document_, live_, *subject_);
        if (!facts_ || facts_->element != digest_->element() || facts_->extents != digest_->extents ||
            facts_->stored.has_value() != isStored)
            learn(digest_->element(), digest_->extents);
    }
    emit changed();
}

void TensorFeed::showLateness() {
    isStale_ = digest_.has_value();
    reason_ = isStale_ ? QString() : "Running…";
    emit changed();
}

QString TensorFeed::reasonFor(const Sight* sight) const {
    const auto* value = subject_ ? std::get_if<Value>(&subject_->source) : nullptr;
    if (sight && !sight->remark.empty())
        return toQt(sight->remark);
    if (!live_.store().live().error.empty() && (sight || !live_.store().live().plan))
        return "The model cannot run. Problems says why.";
    if (!sight)
        return {};
    if (value && live_.store().live().deadValues.contains(*value))
        return "Skipped: this sample takes the other branch.";
    return "There is no tensor until this node can run. Problems says what stops it.";
}

} // namespace ty::ui
