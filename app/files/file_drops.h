#pragma once

#include "app/files/data_files.h"
#include "app/files/data_set_files.h"
#include "app/files/document_files.h"

class QDropEvent;

namespace ty::ui {
class CanvasView;
}

namespace ty::app {

/// Decides what files that are dropped on the window are for, and says so while they hover.
class FileDrops : public QObject {
    Q_OBJECT

public:
    FileDrops(QWidget& window, ui::CanvasView& canvas, DocumentFiles& files, DataFiles& data,
              DataSetFiles& dataSets);

signals:
    void soundGiven(const QString& path) const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Outcome {
        QString hint;
        std::function<void()> take; ///< Empty when the hint is a refusal.
    };

    Outcome outcomeOf(const QStringList& paths, QPoint globalPoint) const;
    Outcome outcomeOfData(const QStringList& paths, std::optional<NodeId> under) const;
    void follow(QDropEvent& event);

    QWidget& window_;
    ui::CanvasView& canvas_;
    DocumentFiles& files_;
    DataFiles& data_;
    DataSetFiles& dataSets_;
};

} // namespace ty::app
