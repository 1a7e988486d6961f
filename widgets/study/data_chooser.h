#pragma once

#include "engine/data/data_set.h"

#include <QWidget>

class QLabel;

namespace ty::ui {

/// A row that shows which data set a study uses, with buttons to choose another.
class DataChooser : public QWidget {
    Q_OBJECT

public:
    /// `name` is the prefix of the child widgets' object names. `withoutData` is shown while no data is
    /// chosen.
    DataChooser(const QString& name, QString withoutData, const QString& samplePath);

    /// Empty if no data is chosen.
    const QString& path() const { return path_; }
    /// No test split is made: a study evaluates on all of the data, unless the data has its own test part.
    DataSource source() const { return {path_.toStdString(), {.testShare = 0}}; }
    void setPath(const QString& path);

signals:
    void dialogWanted(bool isFolder);

private:
    QString withoutData_;
    QString path_;
    QLabel* label_;
    QWidget* none_ = nullptr;
};

} // namespace ty::ui
