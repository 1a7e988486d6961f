#pragma once

/// The room that a node takes on the canvas, in pixels at 100%.
namespace ty {

inline constexpr int nodeWidth = 184;
inline constexpr int nodeHeight = 42;
inline constexpr int rowPitch = 72;
inline constexpr int columnPitch = 256;
inline constexpr int lanePitch = 14; ///< Between wires that pass nodes side by side.
inline constexpr int noteWidth = 264;

} // namespace ty
