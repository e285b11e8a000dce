// The check that every board passes before it leaves the device. It shares no logic with the search.
//
// A board has 5n lines: n columns, then 2n diagonals of each kind. One launch marks those numbered
// from `first` to `first + 32 * words`, a bit each, so that the marks of a huge board stay in the L2
// cache. Of two queens on one line, whichever comes second finds the bit set.
#include "common.cuh"

KERNEL(256, 4) mark_lines(const u32* boards, u32 n, u32 blocks, u64 first, u32 words, u32* marks, u32* faults) {
  Team team(blocks);
  boards += u64(team.board) * n;
  marks += u64(team.board) * words;
  u32 fault = 0;
  for (u64 row = team.rank; row < n; row += team.size) {
    u64 column = boards[row];
    fault |= column >= n;
    u64 lines[3] = {column, n + column + row, 4ull * n - 1 + column - row};
#pragma unroll
    for (u32 kind = 0; kind < 3; ++kind) {
      u64 line = lines[kind] - first;
      if (line < 32ull * words) fault |= atomicOr(marks + line / 32, 1u << line % 32) & 1u << line % 32;
    }
  }
  if (fault) atomicOr(faults + team.board, 1u);
}
