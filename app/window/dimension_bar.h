#pragma once

#include "widgets/run/live_run.h"

#include <QToolBar>

class QLabel;
class QLineEdit;

namespace ty::app {

/// A toolbar for what the live run reads: the button that chooses its data, and a size field for each open
/// (symbolic) dimension of the inputs. The document's name follows them.
class DimensionBar : public QToolBar {
    Q_OBJECT

public:
    DimensionBar(const ui::Document& document, ui::LiveRun& live, QWidget* dataButton);

    void setDocumentName(const QString& name);

    /// The width in pixels that the button and the fields need. The name is not counted, because it can
    /// shrink.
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
    void followSample();
    void addField(const std::string& name);
    void choose(const std::string& name, const QString& text);

    const ui::Document& document_;
    ui::LiveRun& live_;
    std::vector<Field> fields_;
    QWidget* dataButton_;
    QLabel* documentName_;
    QAction* nameSlot_;
};

} // namespace ty::app
