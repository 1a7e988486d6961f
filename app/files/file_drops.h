#pragma once

#include "app/files/data_files.h"
#include "app/files/document_files.h"

class QDropEvent;

namespace ty::ui {
class CanvasView;
}

namespace ty::app {

/// Decides what files that are dropped on the window are for, and says so while they hover.
class FileDrops : public QObject {
public:
    FileDrops(QWidget& window, ui::CanvasView& canvas, DocumentFiles& files, DataFiles& data);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Outcome {
        QString hint;
        std::function<void()> take; ///< Empty when the hint is a refusal.
    };

    Outcome outcomeOf(const QStringList& paths, QPoint globalPoint) const;
    void follow(QDropEvent& event);

    QWidget& window_;
    ui::CanvasView& canvas_;
    DocumentFiles& files_;
    DataFiles& data_;
};

} // namespace ty::app
