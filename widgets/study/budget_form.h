#pragma once

#include "engine/shrink/jobs.h"

#include <QWidget>

class QCheckBox;
class QLineEdit;

namespace ty::ui {

/// The fields of a ShrinkJob: its budget, its time limit and its means.
class BudgetForm : public QWidget {
public:
    BudgetForm();

    /// A job without its model and data. Throws Error for a wrong field.
    ShrinkJob job() const;

private:
    QLineEdit* speedup_;
    QLineEdit* loss_;
    QLineEdit* size_;
    QLineEdit* minutes_;
    std::map<Means, QCheckBox*> means_;
    QCheckBox* recovers_ = nullptr;
};

} // namespace ty::ui
