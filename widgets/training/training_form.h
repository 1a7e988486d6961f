#pragma once

#include "engine/worker/training_messages.h"

#include <QWidget>

class QComboBox;
class QGridLayout;
class QHBoxLayout;
class QLineEdit;

namespace ty::ui {

/// A form for the settings of a training run. The rarely needed settings are hidden behind a button.
class TrainingForm : public QWidget {
    Q_OBJECT

public:
    TrainingForm();

    /// The caller fills in the order's `job` and `data`. Throws an Error that names the first invalid field.
    TrainingOrder order() const;

    /// Fills in the fields of these settings.
    void present(const TrainingSettings& settings);

    /// During a run, only the learning rate can be changed.
    void setRunning(bool isRunning);

    /// Sets the epochs, unless the user has typed a number of their own.
    void suggestEpochs(std::int64_t epochs);

    /// Adds a widget to the row of the "More settings" button.
    void addBesideMore(QWidget* widget);

signals:
    /// The user has finished editing a text field.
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
    void addTeacherField(QGridLayout& grid);
    void addRareFields(QGridLayout& grid);
    void followTeacher(const QString& path);
    void enableFields();

    QHBoxLayout* moreRow_;
    bool hasTeacher_ = false;
    bool isRunning_ = false;
    std::int64_t suggestedEpochs_ = TrainingSettings().epochs;
    std::vector<std::pair<QWidget*, Reader>> fields_;
};

} // namespace ty::ui
