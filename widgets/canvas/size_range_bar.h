#pragma once

#include "widgets/run/result_store.h"

#include <QFrame>

class QLabel;

namespace ty::ui {

/// Says that the times beside it cover only a range of sizes, with a button to end that. It is hidden
/// otherwise.
class SizeRangeBar : public QFrame {
public:
    explicit SizeRangeBar(ResultStore& store);

private:
    void refresh();

    const ResultStore& store_;
    QLabel* range_;
};

} // namespace ty::ui
