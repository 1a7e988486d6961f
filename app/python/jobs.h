#pragma once

#include "app/python/gil.h"

namespace tensoryard::python {

/// Adds training, evaluating, quantising, comparing and generating, with their options.
void bindJobs(nb::module_& module);

} // namespace tensoryard::python
