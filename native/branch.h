// A round of the complete search. gpuqueens/method/branching.py describes every member.
#ifndef GPUQUEENS_BRANCH_H
#define GPUQUEENS_BRANCH_H

#include "calls.h"

using u16 = unsigned short;

struct BranchRound {
  // Tables
  u32 rows, words, width;
  const u32* lines;
  const u64* masks;
  // Lanes
  u64* bitsets;
  u16* entries;
  const u32* bottom;
  u32* top;
  const u32* search;
  u64* bits;
  const float* weights;
  // Each of `count` running lanes makes up to `steps` steps, and stops early at `room` solutions.
  const u32* running;
  u32 count, steps, room;
  u16* dead_ends;
  u32* found;
  u64* solutions;
};

void play_round(const BranchRound& round, const Tuning& tuning, const Tick& tick);

#endif
