#pragma once

#include "engine/report/profile_html.h"

/// The pieces of the HTML report. An element that stands for nodes lists their ids in `data-nodes`, by which
/// the page's script selects in all views at once.
namespace ty::html {

/// Escapes text for use between tags or in a quoted attribute.
std::string escaped(std::string_view text);
std::string nodesAttribute(const std::vector<NodeId>& ids);

/// Returns an SVG drawing of the top level, and one of each body.
std::string graphsOf(const ProfileReport& report, const Drawing& drawing);
std::string rooflineOf(const Profile& profile, const Ceilings& ceilings);

std::string styleSheet();
/// Its rules apply only inside an element of the class "tensoryard".
std::string fragmentStyleSheet();
std::string_view script();

} // namespace ty::html
