#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

namespace ty::ui {

class TensorViewer;

/// One pinned tensor: a small viewer under a title that leads to its node.
class PinCard : public QWidget {
    Q_OBJECT

public:
    PinCard(Document& document, LiveRun& live, const TensorRef& tensorRef);
    const TensorRef& tensorRef() const { return tensorRef_; }
    void setOnScreen(bool isOnScreen);

signals:
    /// The title was clicked. `ids` holds the node that produces the value, or all nodes that read the
    /// weight.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    TensorRef tensorRef_;
    TensorViewer* viewer_;
};

} // namespace ty::ui
