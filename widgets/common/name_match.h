#pragma once

#include "engine/ir/operator.h"

#include <QStringList>

namespace ty::ui {

/// Lower is better: a whole name, the start of one, a part of one, or each word somewhere among them. Empty
/// for no match. Case, spaces and underscores do not count, and x stands for ×.
std::optional<int> matchRank(const QStringList& names, const QString& query);

/// Its title, and what ONNX, PyTorch and BigDL call it.
QStringList namesOf(const Operator& definition);

} // namespace ty::ui
