#pragma once

#include "engine/model/model.h"

/// The mixture-of-experts block, and the settings that the inspector shows for it. They are read from its
/// body, so any module that is wired alike has them.
namespace ty::ui {

enum class ExpertSetting : std::uint8_t { Experts, TopK, Hidden, Units, Balance };

void buildExpertsBody(Graph& graph, NodeId module);

/// The setting as text. Empty if the module lacks the nodes that it belongs to.
std::optional<std::string> expertSettingOf(const Graph& graph, NodeId module, ExpertSetting setting);

/// The experts that stay keep their weights, unless their sizes change. Throws Error.
void setExpertSetting(Model& model, NodeId module, ExpertSetting setting, const std::string& text);

} // namespace ty::ui
