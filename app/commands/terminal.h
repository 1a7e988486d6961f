#pragma once

#include "engine/core/os/files.h"
#include "engine/data/inputs/input_shapes.h"
#include "engine/io/document/graph_json.h"
#include "engine/ir/attribute.h"

namespace ty::app {

/// Names come from models, and must not steer the terminal: control characters become escapes.
std::string printable(std::string_view text);

/// A line on standard output.
void printLine(std::string_view text = {});

/// Each line of `text` on standard error, after `label`.
void printNotice(std::string_view label, std::string_view text);

/// Of many that differ only in their subject and their numbers, it prints the first and counts the rest.
void printNotices(std::string_view label, const Texts& notices);
void printAssumptions(const Assumptions& assumptions);

/// Replaces the last such line on standard error, if that is a terminal.
void showProgress(const std::string& text);

/// Throws Error, naming the file.
void writeReport(const Path& path, const Json& report);

/// `alignment` has an l or an r for each column. The first row is the heading.
/// Past `width`, the longest cells on the left lose their middles.
void printTable(std::string_view alignment, std::vector<Texts> rows,
                std::size_t width = std::numeric_limits<std::size_t>::max());

/// In characters. For a file or a pipe, it is what most editors show.
std::size_t terminalWidth();

} // namespace ty::app
