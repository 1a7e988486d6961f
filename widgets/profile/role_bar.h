#pragma once

#include "engine/profile/role_totals.h"
#include "widgets/charts/plot.h"

namespace ty::ui {

/// Divides a transformer's time among its roles, in one bar with a legend. It is hidden for any other model.
class RoleBar : public Plot {
    Q_OBJECT

public:
    RoleBar();

    void setTotals(std::vector<RoleTotals> totals);
    QString readingAt(QPointF point) const override;

signals:
    void clicked();

protected:
    bool isEmpty() const override { return totals_.empty(); }
    void paint(QPainter& painter) const override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    std::vector<RoleTotals> totals_; ///< The largest first.
};

} // namespace ty::ui
