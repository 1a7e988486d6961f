#include "app/files/profile_files.h"

#include "app/files/dialogs.h"
#include "widgets/common/plain_text.h"

#include <QFileInfo>
#include <QMenu>

namespace ty::app {

void ProfileFiles::addActionsTo(QMenu& menu) {
    menu.addAction("Save a recordin&g…", Qt::CTRL | Qt::Key_R, this, [this] { save(recordingFormat); });
    QMenu* reports = menu.addMenu("Export the &profile");
    for (const ProfileFormat& format : {htmlFormat, csvFormat, traceFormat, jsonFormat})
        reports->addAction(ui::toQt(format.title) + "…", this, [this, format] { save(format); });
}

/// What is saved is what was on the screen when it was asked for, however long the dialog stays open.
void ProfileFiles::save(const ProfileFormat& format) {
    std::optional<Recording> recording = live_.recording();
    if (!recording) {
        emit document_.noticed("There is no profile to save yet. Run the model first.");
        return;
    }
    if (format.flag != recordingFormat.flag || recording->pins.empty()) {
        chooseAndWrite(format, *recording);
        return;
    }
    live_.tensorRequests().fetch(
        live_.pins().all(), [this, format, held = std::move(*recording)](
                                const std::vector<std::optional<Tensor>>& tensors) mutable {
            if (held.model.graph != document_.graph()) {
                emit document_.noticed(
                    "The recording was not saved: the model changed before its tensors arrived.");
                return;
            }
            for (std::size_t index = 0; index < tensors.size(); ++index)
                held.pins[index].tensor = tensors[index];
            QTimer::singleShot(0, this, [this, format, held] { chooseAndWrite(format, held); });
        });
}

void ProfileFiles::chooseAndWrite(const ProfileFormat& format, const Recording& recording) {
    const QString title = ui::toQt(format.title);
    const QString suffix = format.flag == traceFormat.flag ? "-trace" : "-profile";
    const QString path =
        chooseFileToSave(work_.window(), title, {title + " (*" + ui::toQt(format.extension) + ")"},
                         files_.stem() + (files_.stem().endsWith(suffix) ? "" : suffix));
    const QString name = QFileInfo(path).fileName();
    const std::string modelName = files_.displayName().toStdString();
    if (!path.isEmpty() && work_.write("Saving " + name, "The profile could not be saved.",
                                       [&] { format.save(toPath(path), recording, modelName); }))
        emit document_.noticed("Saved " + name + ".");
}

} // namespace ty::app
