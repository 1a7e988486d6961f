#pragma once

#include "app/files/background_work.h"
#include "engine/data/table_preview.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QPushButton;
class QTableWidget;

namespace ty::app {

/// Previews a table as a data set, and lets the user give each column its role.
class TableImporter : public QDialog {
public:
    TableImporter(BackgroundWork& work, Graph graph, DataReference reference);

    /// Reads the table, and waits for the user. Empty if they cancel, or if it cannot be read.
    std::optional<DataReference> ask();

private:
    bool readSheet();
    void listColumns();
    void refresh();
    std::string summaryOf(const TablePreview& preview) const;

    BackgroundWork& work_;
    Graph graph_;
    DataReference data_;
    std::optional<CsvSheet> sheet_;
    QLabel* size_;
    QComboBox* encoding_;
    QTableWidget* columns_;
    QLabel* summary_;
    QLabel* remarks_;
    QLabel* problem_;
    QPushButton* use_ = nullptr;
};

} // namespace ty::app
