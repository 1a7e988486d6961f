#pragma once

#include "widgets/tensors/tensor_facts.h"

#include <QWidget>

namespace ty::ui {

/// The base class of a TensorViewer's views. A page says which DigestWindow it wants, and shows the last
/// usable digest until the next arrives. Its QActions make up its options menu.
class TensorPage : public QWidget {
    Q_OBJECT

public:
    explicit TensorPage(const QString& name);

    /// With `keepsViewState` the page keeps its scroll position, zoom and slice. The rank must then be
    /// unchanged.
    void setFacts(const TensorFacts& facts, bool keepsViewState);
    const TensorFacts& facts() const { return facts_; }

    void offer(const TensorDigest& digest);
    void forget();

    /// Why this page cannot show the tensor, or empty if it can. The viewer calls wanted() only if it is
    /// empty.
    virtual QString whyNotShown() const;
    virtual DigestWindow wanted() const = 0;

    /// Brings the element at this offset into view.
    virtual void reveal(std::int64_t /*offset*/) {}

    /// Describes the element under the mouse pointer. Empty if there is none.
    virtual QString reading() const;

    /// The controls that the viewer places above the page, or null. They are hidden unless needsControls().
    virtual QWidget* controls() const { return nullptr; }
    virtual bool needsControls() const { return false; }

signals:
    void wantedChanged();
    void readingChanged();
    void valueWanted(std::int64_t offset);
    void refused(const QString& reason);

protected:
    virtual void applyFacts(bool keepsViewState) = 0;

    /// Whether the digest has what this page needs. It may have been requested by the page shown before.
    virtual bool canUse(const TensorDigest& digest) const = 0;
    virtual void digestChanged() { update(); }
    virtual QString readingAt(QPointF /*point*/) const { return {}; }

    const TensorDigest* digest() const { return digest_ ? &*digest_ : nullptr; }
    const Planes* planes() const { return digest_ && digest_->planes ? &*digest_->planes : nullptr; }

    /// Repaints, and asks for what is now in view.
    void viewChanged();

    /// A checkable action that calls viewChanged().
    QAction* addOption(const QString& text);

    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    TensorFacts facts_;
    std::optional<TensorDigest> digest_;
    std::optional<QPointF> pointer_;
};

} // namespace ty::ui
