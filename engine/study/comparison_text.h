#pragma once

#include "engine/study/comparison.h"

/// A comparison in words, for the command and the window alike.
namespace ty {

/// "3.2e-07", or "0".
std::string formatError(double error);

/// "0.8 MB → 1.2 MB, +50%", or only the one amount if it is the same.
std::string describeAmounts(double before, double after, std::string_view unit);

/// "3.2%"
std::string formatRelativeError(double error);

/// "12 ms → 8 ms: ", followed by TimeRatio::describe().
std::string describeLatencies(const Comparison& comparison);
std::string describeAccuracies(double before, double after);

/// A sentence for each output, for the first divergence, and for each thing that was not compared.
Texts describeValues(const Comparison& comparison);

/// How often each output keeps its top class, and the first samples that flipped.
Texts describeAgreement(const Comparison& comparison);

} // namespace ty
