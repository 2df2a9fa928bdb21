package trial

import (
	"cmp"
	"context"
	"slices"
)

// race times the subject against every peer, in two stages.
//
// Among many peers of equal speed, one always looks fastest by luck. So short
// heats only choose the two fastest. Those then meet the subject again in a long
// final, with the baseline and any seeded peer, and their luck is forgotten.
func (t *trial) race(ctx context.Context) error {
	const places = 2
	final, others := []*worker{t.workers[1]}, []*worker{}
	for _, w := range t.workers[2:] {
		if w.seeded {
			final = append(final, w)
		} else {
			others = append(others, w)
		}
	}
	if len(others) > places {
		// Heats are small, or the subject would go idle between its turns.
		for heat := range slices.Chunk(others, 2) {
			if err := t.compete(ctx, heat, t.Heats); err != nil {
				return err
			}
		}
		byRatio := func(a, b *worker) int { return cmp.Compare(b.Ratio.Median, a.Ratio.Median) }
		others = slices.SortedFunc(slices.Values(others), byRatio)[:places]
	}
	final = append(final, others...)
	for _, w := range final {
		w.Finalist = true
	}
	return t.compete(ctx, final, t.Rounds)
}

// compete has the subject and some peers make one pass each in every round, and
// sets their times. The subject runs in the middle, nearest to all. The order is
// fixed, since a pass straight after one's own finds warm caches and threads.
func (t *trial) compete(ctx context.Context, peers []*worker, rounds int) error {
	subject := t.workers[0]
	order := slices.Insert(slices.Clone(peers), len(peers)/2, subject)
	passes, firsts := map[*worker][]float64{}, map[*worker][]float64{}
	for round := range rounds {
		t.say("timing: round %d of %d", round+1, rounds)
		if err := sleep(ctx, t.Pause); err != nil {
			return err
		}
		for _, w := range order {
			reply, err := w.pass(Request{Repeat: t.Repeat})
			if err != nil {
				return err
			}
			passes[w], firsts[w] = append(passes[w], float64(reply.Time)), append(firsts[w], float64(reply.First))
		}
	}

	for _, w := range order {
		w.Time, w.SteadyRun = median(passes[w]), median(firsts[w])
	}
	for _, w := range peers {
		ratios := slices.Clone(passes[subject])
		for round := range ratios {
			ratios[round] /= passes[w][round]
		}
		w.Ratio = SpreadOf(ratios)
	}
	return nil
}
