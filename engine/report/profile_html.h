#pragma once

#include "engine/model/model.h"
#include "engine/profile/profile_report.h"

namespace ty {

/// A model in which every node has a position, and the size of a node there.
struct Drawing {
    const Model& model;
    int nodeWidth = 0;
    int nodeHeight = 0;
};

/// Returns one self-contained page with the graph, the step table and the roofline.
std::string toHtml(const ProfileReport& report, const Drawing& drawing, std::string_view title);

/// The graph and the step table, slowest first, for a place in another page. It has no script.
std::string toHtmlFragment(const ProfileReport& report, const Drawing& drawing);

} // namespace ty
