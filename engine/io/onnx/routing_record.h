#pragma once

#include "engine/ir/operator.h"
#include "engine/model/model.h"

namespace onnx {
class GraphProto;
}

/// ONNX spells out a Switch of rows in dozens of nodes. Our exports say in a property of the model which
/// Switches and Merges those stand for, so that an import can give them back.
namespace ty {

inline constexpr int routingRecordVersion = 1;

/// Identifies the nodes of an ONNX graph and their wiring, which a record holds only for.
std::string wiringFingerprintOf(onnx::GraphProto& proto);

/// Adds the property. `routed` is the exported graph while it still had its Switches and Merges.
void addRoutingRecord(Metadata& metadata, const Graph& routed, const std::string& fingerprint);

bool hasRoutingRecord(const Metadata& metadata);

/// Removes the property, and restores the Switches and Merges. The graph stays as it was imported, which
/// computes the same, if another tool has rewired the file or the record does not fit.
void adoptRoutingRecord(Model& model, const std::string& fingerprint, const Registry& registry);

} // namespace ty
