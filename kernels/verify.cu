// The check that every board passes before it leaves the device. It shares no logic with the search.
//
// A board has 5n lines: n columns, then 2n diagonals of each kind. One launch marks those numbered
// from `first` to `first + 32 * words`, a bit each, so that the marks of a huge board stay in the L2
// cache. Of two queens on one line, whichever comes second finds the bit set.
#include "common.cuh"

constexpr u32 ROWS = 4;  // a thread starts the loads and atomics of this many before it waits for one

KERNEL(256, 4) mark_lines(const u32* boards, u32 n, u32 blocks, u64 first, u32 words, u32* marks, u32* faults) {
  Team team(blocks);
  boards += u64(team.board) * n;
  marks += u64(team.board) * words;
  u32 fault = 0;
  for (u64 top = team.rank; top < n; top += u64(ROWS) * team.size) {
    u32 columns[ROWS], seen[ROWS][3], bits[ROWS][3];
#pragma unroll
    for (u32 k = 0; k < ROWS; ++k) {  // a streaming load, which leaves the cache to the marks
      columns[k] = top + k * team.size < n ? __ldcs(boards + top + k * team.size) : 0;
    }
#pragma unroll
    for (u32 k = 0; k < ROWS; ++k) {
      u64 row = top + k * team.size, column = columns[k];
      fault |= column >= n;
      u64 lines[3] = {column, n + column + row, 4ull * n - 1 + column - row};
#pragma unroll
      for (u32 kind = 0; kind < 3; ++kind) {
        u64 line = lines[kind] - first;
        bits[k][kind] = 1u << line % 32;
        seen[k][kind] = row < n && line < 32ull * words ? atomicOr(marks + line / 32, bits[k][kind]) : 0;
      }
    }
#pragma unroll
    for (u32 k = 0; k < ROWS; ++k) fault |= (seen[k][0] & bits[k][0]) | (seen[k][1] & bits[k][1]) | (seen[k][2] & bits[k][2]);
  }
  if (fault) atomicOr(faults + team.board, 1u);
}
