#pragma once

#include "widgets/tensors/tensor_feed.h"
#include "widgets/tensors/view_kind.h"

#include <QWidget>

class QLabel;
class QStackedWidget;
class QToolButton;

namespace ty::ui {

class Histogram;
class NonFiniteBanner;
class TensorPage;
class ViewChooser;

/// Shows one live tensor with its type and statistics, in the view that the user chose or that suits it best.
class TensorViewer : public QWidget {
    Q_OBJECT

public:
    enum class Form : std::uint8_t {
        Panel,
        Card, ///< Small: the views are in a list, and their controls show only on request.
    };

    /// `title` goes at the start of the heading row, and the optional `button` at its end.
    TensorViewer(Document& document, LiveRun& live, Form form, QWidget* title, QWidget* button = nullptr);

    /// If `tensorRef` is empty, the viewer shows `hint`.
    void setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint = {});
    const std::optional<TensorRef>& tensorRef() const { return feed_.tensorRef(); }

    /// A viewer that is scrolled off screen requests no digests, just like a hidden viewer.
    void setOnScreen(bool isOnScreen);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void createPages(LiveRun& live);
    void arrange(QWidget* title, QWidget* button);
    TensorPage& page() const { return *pages_.at(static_cast<std::size_t>(view_)); }

    void forget();
    void followFacts();
    void choose(ViewKind view);
    void showView(ViewKind view, bool keepsViewState = false);
    void reveal(ViewKind view, std::int64_t offset);
    void typeOver(std::int64_t offset, const QString& text);
    void showRefusal(const QString& reason);
    void showOptions();

    /// Why the page cannot be shown, or empty if it can.
    QString whyNotShown() const;
    void ask();
    void refresh();
    void showParts();
    void showFooter();

    Document& document_;
    Form form_;
    TensorFeed feed_;
    bool isOnScreen_ = true;

    ViewKind view_ = ViewKind::Maps;
    /// The view that the user chose. It is used for every tensor that it suits.
    std::optional<ViewKind> chosenView_;
    bool isViewSettled_ = false; ///< A view has been picked for the current tensor.

    ViewChooser* viewChooser_;
    QToolButton* options_;
    QAction* showsControls_;
    QToolButton* previousEntry_;
    QToolButton* nextEntry_;
    QLabel* type_;
    NonFiniteBanner* banner_;
    QLabel* remark_;
    QLabel* refusal_;
    QStackedWidget* stack_;
    QLabel* hint_;
    std::array<TensorPage*, viewKinds.size()> pages_{};
    Histogram* strip_;
    QLabel* statistics_;
    QLabel* reading_;
};

} // namespace ty::ui
