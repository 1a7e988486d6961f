#pragma once

namespace ty {

/// Serves requests over standard input and output, until that input ends.
void serveAsWorker();

} // namespace ty
