#include "engine/report/profile_formats.h"

#include "engine/layout/grid.h"
#include "engine/layout/layered_layout.h"
#include "engine/model/name_scopes.h"
#include "engine/report/profile_csv.h"
#include "engine/report/profile_html.h"
#include "engine/report/profile_json.h"
#include "engine/report/profile_trace.h"

namespace ty {

namespace {

Model laidOut(Model model) {
    collapseIfImported(model);
    placeUnplaced(model);
    return model;
}

} // namespace

std::string toHtmlFragment(const Recording& recording) {
    return toHtmlFragment(recording.report(), {laidOut(recording.model), nodeWidth, nodeHeight});
}

void ProfileFormat::save(const Path& path, const Recording& recording, const std::string& modelName) const {
    withErrorContext(path.string(), [&] {
        if (flag == recordingFormat.flag) {
            writeRecording(path, recording);
        } else if (flag == htmlFormat.flag) {
            replaceFile(path, {toHtml(recording.report(), {laidOut(recording.model), nodeWidth, nodeHeight},
                                      modelName)});
        } else if (flag == csvFormat.flag) {
            replaceFile(path, {toCsv(recording.report())});
        } else {
            replaceFile(path, {(flag == traceFormat.flag ? toChromeTrace : toJson)(recording.report())});
        }
    });
}

Recording loadRecording(const Path& path) {
    Recording recording = withErrorContext(path.string(), [&] { return readRecording(path); });
    recording.model = laidOut(std::move(recording.model));
    return recording;
}

} // namespace ty
