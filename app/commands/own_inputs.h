#pragma once

#include "app/commands/commands.h"

namespace ty::app {

/// A mistake in the command line that shows only once the files are examined.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The files that a command reads, which it must not replace unless --overwrite says so.
class OwnInputs {
public:
    OwnInputs(const ModelArguments& model, const DataSource& data, const Path& otherModel = {});

    /// Throws UsageError if an output is one of the inputs, or two outputs are the same file. Empty paths are
    /// ignored.
    void requireSafeOutputs(const std::vector<Path>& outputs) const;

    /// Returns a copy that lets `target` replace the model, for a command whose result is that same model.
    OwnInputs keepingModel(const Path& target) const;

private:
    bool isInput(const Path& file) const;

    bool overwrites_;
    std::vector<Path> models_;
    std::vector<Path> files_;
    std::vector<Path> folders_;
    Path allowed_;
};

} // namespace ty::app
