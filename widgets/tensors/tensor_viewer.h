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

/// One tensor, live, in the view that suits it or that the user chose, with its type and statistics.
class TensorViewer : public QWidget {
    Q_OBJECT

public:
    enum class Form : std::uint8_t {
        Panel,
        Card, ///< Small: the views are in a list, and their controls show only on request.
    };

    /// `title` starts its heading, and `button`, if there is one, ends it.
    TensorViewer(Document& document, LiveRun& live, Form form, QWidget* title, QWidget* button = nullptr);

    /// Without a subject it shows `hint`.
    void setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint = {});
    const std::optional<TensorRef>& tensorRef() const { return feed_.tensorRef(); }

    /// While it is scrolled out of sight it asks for nothing, just as while it is hidden.
    void setOnScreen(bool isOnScreen);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void createPages();
    void arrange(QWidget* title, QWidget* button);
    TensorPage& page() const { return *pages_.at(static_cast<std::size_t>(view_)); }

    void forget();
    void adoptFacts();
    void choose(ViewKind view);
    void showView(ViewKind view, bool keepsPlace = false);
    void reveal(ViewKind view, std::int64_t offset);
    void typeOver(std::int64_t offset, const QString& text);
    void showRefusal(const QString& reason);
    void showOptions();

    /// Why the page is not shown, if it is not.
    QString obstacle() const;
    void ask();
    void refresh();
    void showParts();
    void showFootnote();

    Document& document_;
    Form form_;
    TensorFeed feed_;
    bool isOnScreen_ = true;

    ViewKind view_ = ViewKind::Maps;
    std::optional<ViewKind> chosenView_; ///< By the user. It applies to each tensor that it suits.
    bool isViewSettled_ = false;         ///< For this subject.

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
