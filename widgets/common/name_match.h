#pragma once

#include "engine/ir/operator.h"

#include <QStringList>

namespace ty::ui {

/// Ranks a search match, lower being better: 0 for a whole name, 1 for a prefix, 2 for a substring, and 3 if
/// each word occurs in some name. Empty for no match. Case, spaces and underscores are ignored, and x matches
/// ×.
std::optional<int> matchRank(const QStringList& names, const QString& query);

/// The operator's title, and what ONNX, PyTorch and BigDL call it.
QStringList namesOf(const Operator& definition);

} // namespace ty::ui
