#pragma once

#include "app/files/document_files.h"
#include "engine/report/profile_formats.h"

namespace ty::app {

/// Saves what the live run has measured, as a recording or a report.
class ProfileFiles : public QObject {
public:
    ProfileFiles(ui::Document& document, ui::LiveRun& live, const DocumentFiles& files, BackgroundWork& work)
        : document_(document), live_(live), files_(files), work_(work) {}

    void addActionsTo(QMenu& menu);

private:
    void save(const ProfileFormat& format);
    void chooseAndWrite(const ProfileFormat& format, const Recording& recording);

    ui::Document& document_;
    ui::LiveRun& live_;
    const DocumentFiles& files_;
    BackgroundWork& work_;
};

} // namespace ty::app
