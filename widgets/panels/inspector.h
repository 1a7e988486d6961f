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

/// Shows the selected nodes' settings and statistics. For a wire or an empty selection, shows only
/// statistics.
class Inspector : public QScrollArea {
    Q_OBJECT

public:
    Inspector(Document& document, const LiveRun& live);

    /// These move the keyboard focus to the selected node's name, or to the first of its settings.
    void focusName();
    void focusSettings();

signals:
    /// Emitted on Esc, and on Enter after focusName() or focusSettings().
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
    } totals_; ///< Totals for the selection, or else for the body in view.
    Facts shown_;
};

} // namespace ty::ui
