// The native call of annealing; see calls.h.
#ifndef GPUQUEENS_ANNEAL_CALL_H
#define GPUQUEENS_ANNEAL_CALL_H

#include "anneal.h"
#include "calls.h"

// Restart i has keys[i], and begins from line i of `starts` unless that is null. It runs to its end, and leaves
// states[i] and line i of `columns`.
void anneal(const Annealing& plan, const u64* keys, const u32* starts, u32 count, u32* columns, AnnealState* states, const Tuning& tuning,
            const Tick& tick);

#endif
