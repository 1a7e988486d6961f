#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

enum class TensorRole : std::uint8_t { Output, Input, Weight };

/// One of the tensors that the selected node or wire offers.
struct TensorChoice {
    TensorRole role = TensorRole::Output;
    Source source;
    QString label;
    bool operator==(const TensorChoice&) const = default;
};

/// Outputs, then weights, then inputs. There are none unless one node or a wire is selected.
std::vector<TensorChoice> choicesForSelection(const Document& document);

} // namespace ty::ui
