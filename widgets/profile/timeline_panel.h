#pragma once

#include "widgets/model/live_run.h"

#include <QWidget>

namespace ty::ui {

/// The steps that the shown sample takes, end to end, each as wide as its median time.
class TimelinePanel : public QWidget {
    Q_OBJECT

public:
    TimelinePanel(const Document& document, const LiveRun& live);

    void showMoment(qint64 /*serial*/) { update(); }

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    bool event(QEvent* event) override;

private:
    struct Span {
        const StepProfile* step;
        QRectF box;
    };
    struct Strip {
        std::vector<Span> spans;
        double totalNs = 0;
    };

    QRectF band() const;
    Strip strip() const;
    const StepProfile* stepAt(QPointF point) const;
    void paintAxis(QPainter& painter, double totalNs) const;
    void paintSpan(QPainter& painter, const Span& span) const;

    const Document& document_;
    const LiveRun& live_;
};

} // namespace ty::ui
