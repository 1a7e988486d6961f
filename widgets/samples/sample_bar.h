#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QToolButton;

namespace ty::ui {

/// The strip of the live run's samples under the canvas, with controls to step, play, pin and filter. It is
/// hidden unless the run is on a data set.
class SampleBar : public QWidget {
public:
    SampleBar(const Document& document, LiveRun& live);

private:
    void refresh();
    void offerFilters();
    QString titleOf(const SampleFilter& filter) const;

    const Document& document_;
    LiveRun& live_;
    QComboBox* filters_;
    std::vector<SampleFilter> offered_;
    QToolButton* play_;
    QToolButton* pin_;
    QToolButton* all_;
    QLabel* place_;
};

} // namespace ty::ui
