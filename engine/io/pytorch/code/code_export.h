#pragma once

#include "engine/formats/safetensors.h"
#include "engine/model/model.h"

/// A model as the source of a PyTorch module, and the way back for the weights that it trains.
namespace ty {

class Registry;

inline constexpr std::string_view pytorchCodeExtension = ".py";

/// The file of weights that goes with the code: model.safetensors for model.py.
Path weightsBesideCode(const Path& code);

/// Writes the code and its weights, each atomically. Returns warnings. Throws Error, naming the node, for
/// what the code cannot express, and then writes nothing.
Texts exportPyTorchCode(const Path& path, const Model& model, const Registry& registry);

/// Replaces the entries of that module's state dict by the model's weights that they hold, under the model's
/// names and in its layout. Other entries stay, and so do all if the model has no such code. Throws Error if
/// the file has a weight in both forms.
NamedTensors fromStateDict(NamedTensors file, const Model& model, const Registry& registry);

} // namespace ty
