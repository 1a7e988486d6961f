#pragma once

#include "engine/model/generation_settings.h"
#include "engine/model/model.h"

namespace ty {

/// The Input that has a place for each new token. The model fills those that are `freePlace`.
inline constexpr auto givenTokensName = "given_tokens";

/// Null for a model that has no generation loop.
const Node* sampleNodeOf(const Graph& graph);

/// Puts the decoder in a Loop with a Sample node. The first iteration reads the prompt, and each of the
/// others the token before it. An encoder stays in front. The nodes keep their ids, and the one Output has
/// the new tokens. `tidy` may group the nodes outside the Loop, and then those in it. Throws Error.
void addGenerationLoop(Graph& graph, const GenerationSettings& settings,
                       const std::function<void(Graph&)>& tidy = {});

/// The same for a model that people will look at. It loses its positions, and its parts are collapsed.
void showGenerationLoop(Model& model);

} // namespace ty
