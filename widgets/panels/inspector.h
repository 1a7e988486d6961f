#pragma once

#include "widgets/document/refresh_timer.h"
#include "widgets/edits/fixes.h"
#include "widgets/run/live_run.h"

#include <QScrollArea>

class QFormLayout;
class QLabel;
class QToolButton;
class QVBoxLayout;

namespace ty::ui {

class NodeForm;

/// The selected nodes' settings and figures; for any other selection, only figures.
class Inspector : public QScrollArea {
    Q_OBJECT

public:
    Inspector(Document& document, const LiveRun& live);

    /// Puts the keyboard in the selected node's name, or in the first of its settings.
    void focusName();
    void focusSettings();

signals:
    /// Enter or Esc has ended typing that began with one of those.
    void typingEnded();
    void dataWanted(ty::NodeId input, bool isFolder);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    using Facts = std::vector<std::pair<QString, std::string>>;

    void refresh();
    void countTotals();
    void dropForm();
    void showBakedSizes();
    void showFacts();
    Facts factsOfNode(NodeId id) const;
    Facts factsOfModel() const;

    Document& document_;
    const LiveRun& live_;
    QVBoxLayout* column_;
    NodeForm* form_ = nullptr;
    QLabel* problem_;
    QToolButton* fixButton_;
    std::optional<Fix> fix_;
    bool returnsFocus_ = false;
    QLabel* flaggedSizes_;
    QLabel* rewrittenSizes_;
    QFormLayout* figures_;
    QLabel* help_;
    RefreshTimer totalsTimer_;
    struct {
        std::string nodes;
        std::string parameters;
        std::string work;
    } totals_; ///< Of the selection, or else of the body in view.
    Facts shown_;
};

} // namespace ty::ui
