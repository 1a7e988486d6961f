#pragma once

#include "engine/model/model.h"
#include "tests/support/sketch.h"

namespace ty::test {

/// A model after an export that passed ONNX's own full check, and an import.
struct Exported {
    Model model;
    std::string warnings;  ///< A line each.
    std::string operators; ///< "Greater If(Relu | Neg)", with the then-branch first.
    std::string interface; ///< "x: f32 N×2 -> y: f32 N×2"
    std::int64_t opset = 0;
};

Exported exported(const Model& model, bool isChecked = true);

/// From ONNX's text syntax, with its metadata.
Model modelFromText(const std::string& graph, int opset = defaultOpset);

/// The largest relative error between the two graphs' outputs, on the same inputs.
double differenceBetween(const Graph& actual, const Graph& expected, SessionOptions options = {});

} // namespace ty::test
