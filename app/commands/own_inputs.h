#pragma once

#include "app/commands/commands.h"

namespace ty::app {

/// The command line is at fault, though only the files could show it.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The files that a command reads, which it must not replace unless --overwrite says so.
class OwnInputs {
public:
    OwnInputs(const ModelArguments& model, const DataSource& data, const Path& otherModel = {});

    /// Throws UsageError if one of these is an input, or two are the same file. Empty ones are left out.
    void requireSpared(const std::vector<Path>& outputs) const;

    /// Its result is the same model, which may then take the model's place.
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
