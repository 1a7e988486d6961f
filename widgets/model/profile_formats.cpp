#include "widgets/model/profile_formats.h"

#include "engine/profile/report_csv.h"
#include "engine/profile/report_html.h"
#include "engine/profile/report_trace.h"
#include "widgets/model/grid.h"
#include "widgets/model/layered_layout.h"

namespace ty::ui {

void ProfileFormat::save(const Path& path, const Recording& recording, const std::string& modelName) const {
    blaming(path.string(), [&] {
        if (flag == recordingFormat.flag) {
            writeRecording(path, recording);
        } else if (flag == htmlFormat.flag) {
            Model model = recording.model;
            placeUnplaced(model);
            replaceFile(path, {toHtml(recording.report(), {model, nodeWidth, nodeHeight}, modelName)});
        } else if (flag == csvFormat.flag) {
            replaceFile(path, {toCsv(recording.report())});
        } else {
            replaceFile(path, {(flag == traceFormat.flag ? toChromeTrace : toJson)(recording.report())});
        }
    });
}

Recording loadRecording(const Path& path) {
    Recording recording = blaming(path.string(), [&] { return readRecording(path); });
    placeUnplaced(recording.model);
    return recording;
}

} // namespace ty::ui
