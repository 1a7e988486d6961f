#pragma once

#include "engine/data/data_set.h"
#include "widgets/document/document.h"

#include <QWidget>

namespace ty::ui {

/// "Fashion-MNIST sample", or the name of the file or folder.
QString nameOfData(const DataReference& data);

/// The document's data set, for a study. That evaluates on all of it, unless it has a test part of its own.
DataSource studiedDataOf(const Document& document);

/// A row that shows the document's data set, with buttons to choose another.
class DataChooser : public QWidget {
    Q_OBJECT

public:
    /// `name` is the prefix of the child widgets' object names. `withoutData` is shown while there is no
    /// data.
    DataChooser(const Document& document, const QString& name, const QString& withoutData);

signals:
    void sampleWanted();
    void dialogWanted(bool isFolder);
};

} // namespace ty::ui
