#pragma once

#include "app/window/document_files.h"
#include "widgets/model/profile_formats.h"

namespace ty::app {

/// Saves what the live run has measured, as a recording or a report.
class ProfileFiles : public QObject {
public:
    ProfileFiles(ui::Document& document, ui::LiveRun& live, const DocumentFiles& files, BackgroundWork& work)
        : document_(document), live_(live), files_(files), work_(work) {}

    void addActionsTo(QMenu& menu);

private:
    void save(const ui::ProfileFormat& format);
    void chooseAndWrite(const ui::ProfileFormat& format, const Recording& recording);

    ui::Document& document_;
    ui::LiveRun& live_;
    const DocumentFiles& files_;
    BackgroundWork& work_;
};

} // namespace ty::app
