#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

namespace ty::ui {

class TensorViewer;

/// One pinned tensor: a small viewer under a title that leads to its node.
class PinCard : public QWidget {
    Q_OBJECT

public:
    PinCard(Document& document, LiveRun& live, const Subject& subject);
    const Subject& subject() const { return subject_; }
    void setInSight(bool inSight);

signals:
    /// The node that gives the value, or all that read the weight.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Subject subject_;
    TensorViewer* viewer_;
};

} // namespace ty::ui
