#pragma once

#include "engine/data/data_set.h"

#include <QWidget>

class QLabel;

namespace ty::ui {

/// A row that names the data which a study uses, and offers other.
class DataChooser : public QWidget {
    Q_OBJECT

public:
    /// `name` starts those of its parts. `withoutData` is shown while there is none.
    DataChooser(const QString& name, QString withoutData, const QString& samplePath);

    /// Empty for none.
    const QString& path() const { return path_; }
    /// A study judges on all of the data, unless it has a test part of its own.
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
