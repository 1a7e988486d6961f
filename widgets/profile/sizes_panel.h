#pragma once

#include "widgets/profile/live_view.h"

class QComboBox;
class QLabel;

namespace ty::ui {

class FigureRow;
class SizeChart;

/// The Sizes tab: how the latency of a data set's samples depends on their sizes.
class SizesPanel : public LiveView {
    Q_OBJECT

public:
    SizesPanel(const Document& document, const LiveRun& live);

signals:
    void dataWanted(bool isFolder);

protected:
    void showResults(bool isNewPlan) override;
    void showSelection() override {} // No node has a place in this view.

private:
    QWidget* makeEmptyPage();
    void offerAxes(const std::vector<SizeAxis>& axes);
    void showFigures(const std::vector<double>& places);
    QString whyEmpty() const;

    FigureRow* figures_;
    QComboBox* axisChooser_;
    SizeChart* chart_;
    QLabel* hint_;
    QWidget* chartPage_;
    QWidget* emptyPage_;
    std::vector<SizeAxis> axes_; ///< One for each entry of the chooser.
};

} // namespace ty::ui
