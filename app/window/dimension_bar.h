#pragma once

#include "widgets/run/live_run.h"

#include <QToolBar>

class QLabel;
class QLineEdit;

namespace ty::app {

/// A toolbar with a size field for each open (symbolic) dimension of the inputs, followed by the document's
/// name.
class DimensionBar : public QToolBar {
    Q_OBJECT

public:
    DimensionBar(const ui::Document& document, ui::LiveRun& live);

    void setDocumentName(const QString& name);

    /// The width in pixels that the fields need. The name is not counted, because it can shrink.
    int neededWidth() const;

signals:
    void fieldsChanged();

private:
    struct Field {
        std::string name;
        QLineEdit* edit = nullptr;
        QAction* slot = nullptr;
    };

    void refresh();
    void addField(const std::string& name);
    void choose(const std::string& name, const QString& text);

    const ui::Document& document_;
    ui::LiveRun& live_;
    std::vector<Field> fields_;
    QLabel* documentName_;
    QAction* nameSlot_;
};

} // namespace ty::app
