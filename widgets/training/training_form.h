#pragma once

#include "engine/worker/training_messages.h"

#include <QWidget>

class QComboBox;
class QGridLayout;
class QHBoxLayout;
class QLineEdit;

namespace ty::ui {

/// The settings of a run. The seldom needed ones are folded away.
class TrainingForm : public QWidget {
    Q_OBJECT

public:
    TrainingForm();

    /// Without its job and its data. Throws Error, naming the field.
    TrainingOrder order() const;

    /// While a run goes on, only the rate can be changed.
    void setRunning(bool isRunning);

    /// In the row of the button that unfolds the settings.
    void addBesideMore(QWidget* widget);

signals:
    /// Something has been typed in a field, and the field left.
    void edited();

private:
    using Reader = std::function<void(TrainingOrder&)>;

    void place(QGridLayout& grid, const QString& label, QWidget* field, const QString& help, Reader read);
    QLineEdit* makeField(const QString& text);
    void addNumber(QGridLayout& grid, const QString& label, const QString& text,
                   std::pair<double, double> range, const QString& help,
                   const std::function<void(TrainingOrder&, double)>& take);
    void addCount(QGridLayout& grid, const QString& label, std::int64_t initial, std::int64_t least,
                  const QString& help, const std::function<void(TrainingOrder&, std::int64_t)>& take);
    void addChoice(QGridLayout& grid, const QString& label, const QStringList& choices, int initial,
                   const QString& help, const std::function<void(TrainingOrder&, int)>& take);
    void addUsualFields(QGridLayout& grid);
    void addRareFields(QGridLayout& grid);

    QHBoxLayout* moreRow_;
    std::vector<std::pair<QWidget*, Reader>> fields_;
};

} // namespace ty::ui
