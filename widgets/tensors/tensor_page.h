#pragma once

#include "widgets/tensors/tensor_facts.h"

#include <QWidget>

namespace ty::ui {

/// One way of showing a tensor. It says which window it wants, and shows the last digest that it could use
/// until a better one arrives. Its actions are its options.
class TensorPage : public QWidget {
    Q_OBJECT

public:
    explicit TensorPage(const QString& name);

    /// With `keepsPlace` the rank is as before, and the page stays scrolled, zoomed and sliced as it is.
    void setFacts(const TensorFacts& facts, bool keepsPlace);
    const TensorFacts& facts() const { return facts_; }

    void offer(const TensorDigest& digest);
    void forget();

    /// Why this tensor cannot be shown in this way. If there is a reason, nothing below is called.
    virtual QString obstacle() const;
    virtual DigestWindow wanted() const = 0;

    /// Brings the element at this offset into view.
    virtual void reveal(std::int64_t /*offset*/) {}

    /// What is under the pointer, or nothing.
    virtual QString reading() const;

    /// To go above the page. Null if it has none. They are hidden unless hasUseForControls().
    virtual QWidget* controls() const { return nullptr; }
    virtual bool hasUseForControls() const { return false; }

signals:
    void wantedChanged();
    void readingChanged();
    void valueWanted(std::int64_t offset);
    void refused(const QString& reason);

protected:
    virtual void adopt(bool keepsPlace) = 0;

    /// A digest may answer the window of the page that was shown before.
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
