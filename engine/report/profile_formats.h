#pragma once

#include "engine/report/recording.h"

namespace ty {

/// A file format in which the window and the profile command can save a profile.
struct ProfileFormat {
    std::string_view flag;
    std::string_view extension;
    std::string_view title;

    /// Errors name the file. The model needs no positions.
    void save(const Path& path, const Recording& recording, const std::string& modelName) const;
};

inline constexpr ProfileFormat recordingFormat{"--record", recordingExtension, "Tensoryard recording"};
inline constexpr ProfileFormat htmlFormat{"--html", ".html", "Page with graph, table and roofline"};
inline constexpr ProfileFormat csvFormat{"--csv", ".csv", "Step table as CSV"};
inline constexpr ProfileFormat traceFormat{"--trace", ".json", "Trace for Perfetto"};
inline constexpr ProfileFormat jsonFormat{"--json", ".json", "Profile as JSON"};
inline constexpr std::array profileFormats{jsonFormat, csvFormat, traceFormat, htmlFormat, recordingFormat};

/// For a notebook. The model needs no positions.
std::string toHtmlFragment(const Recording& recording);

/// Errors name the file. Every node gets a position.
Recording loadRecording(const Path& path);

} // namespace ty
