package rotation

import (
	"cmp"
	"slices"

	"understudy.sh/understudy/internal/hours"
)

// booking is a job with its time. A schedule is a list of them by time, each an interval from the next.
type booking struct {
	*job
	at int64
}

func byTime(a, b booking) int { return cmp.Compare(a.at, b.at) }

// schedule books as many jobs as it can, by the gentlest means that does so. The jobs are oldest first.
func (p planner) schedule(jobs []*job) []booking {
	schedule := p.fillGaps(p.kept(jobs), jobs)
	if len(schedule) == len(jobs) {
		return schedule
	}
	if most := p.pack(jobs, p.full); len(most) > len(schedule) {
		schedule = p.rearrange(most, p.full)
	}
	schedule = p.squeezeIntoGaps(schedule, jobs)
	// With more nodes than room, a tight packing would cut every drain short for the sake of one more node.
	if len(schedule) < len(jobs) {
		if all := p.pack(jobs, p.tight); len(all) == len(jobs) {
			return p.rearrange(all, p.tight)
		}
	}
	return schedule
}

// kept books the jobs that can keep their planned times, and then those whose suggested times fit in between.
func (p planner) kept(jobs []*job) []booking {
	schedule, free := make([]booking, 0, len(jobs)), p.first
	for _, wish := range wishes(jobs, true) {
		if at := max(wish.at, free, wish.earliest); p.canSlipTo(wish.job, at) {
			schedule, free = append(schedule, booking{wish.job, at}), at+p.interval
		}
	}
	for _, wish := range wishes(without(jobs, schedule), false) {
		i, _ := slices.BinarySearchFunc(schedule, wish, byTime)
		apart := (i == 0 || schedule[i-1].at+p.interval <= wish.at) && (i == len(schedule) || wish.at+p.interval <= schedule[i].at)
		if apart && wish.at >= wish.earliest && p.full.admits(wish.job, wish.at) {
			schedule = slices.Insert(schedule, i, wish)
		}
	}
	return schedule
}

// wishes lists the planned times, or else the suggested ones, in order.
func wishes(jobs []*job, planned bool) (found []booking) {
	for _, j := range jobs {
		if j.wish != hours.Never && j.planned == planned {
			found = append(found, booking{j, j.wish})
		}
	}
	slices.SortFunc(found, func(a, b booking) int { return cmp.Or(byTime(a, b), cmp.Compare(a.rank, b.rank)) })
	return found
}

// canSlipTo reports whether a job with a planned time may go at that time or a later one. Retirements never begin
// on the dot, and one that is a moment late must not cost a node its place.
func (p planner) canSlipTo(j *job, at int64) bool {
	return p.full.admits(j, at) || at <= j.wish+seconds(slip) && at < j.expires && p.hours.Next(at) == at
}

// fillGaps books each job that lacks a time in the latest gap that gives it a full drain, and moves no other.
func (p planner) fillGaps(schedule []booking, jobs []*job) []booking {
	at, next := hours.Never, len(schedule)-1
	for _, j := range slices.Backward(without(jobs, schedule)) {
		at = p.full.hours.Previous(min(at, p.full.deadline(j)))
		for ; next >= 0 && at < schedule[next].at+p.interval; next-- {
			at = p.full.hours.Previous(min(at, schedule[next].at-p.interval))
		}
		if at >= j.earliest {
			schedule = append(schedule, booking{j, at})
			at -= p.interval
		}
	}
	slices.SortFunc(schedule, byTime)
	return schedule
}

// squeezeIntoGaps books each job that lacks a time in the gap that shortens its drain least, and moves no other.
func (p planner) squeezeIntoGaps(schedule []booking, jobs []*job) []booking {
	at, next, booked := hours.LongAgo, 0, len(schedule)
	for _, j := range without(jobs, schedule) {
		at = p.tight.hours.Next(max(at, j.earliest, p.tight.hours.Previous(p.full.deadline(j))))
		for ; next < booked && at > schedule[next].at-p.interval; next++ {
			at = p.tight.hours.Next(max(at, schedule[next].at+p.interval))
		}
		if at <= p.tight.deadline(j) {
			schedule = append(schedule, booking{j, at})
			at += p.interval
		}
	}
	slices.SortFunc(schedule, byTime)
	return schedule
}

// pack books jobs in the given order, each as early as it can go, and leaves out those that would be late.
//
// Oldest first, it books the greatest possible number. With arbitrary release times and deadlines a greedy pass
// can miss a schedule, but here an older node's range neither begins nor ends after a younger one's:
// two nodes that go out of order can always swap times, so no other order needs trying.
func (p planner) pack(jobs []*job, a allowance) []booking {
	schedule, free := make([]booking, 0, len(jobs)), p.first
	for _, j := range jobs {
		if at := a.hours.Next(max(free, j.earliest)); at <= a.deadline(j) {
			schedule, free = append(schedule, booking{j, at}), at+p.interval
		}
	}
	return schedule
}

// rearrange turns a packed schedule into one of the same jobs that is close to their wishes.
// If they fit in the order of their wishes, only the neighbours of a newcomer move.
func (p planner) rearrange(packed []booking, a allowance) []booking {
	wish := func(j *job) int64 {
		if j.planned || j.wish >= j.earliest && j.wish <= p.full.deadline(j) {
			return min(j.wish, a.deadline(j))
		}
		return p.full.deadline(j)
	}
	jobs := make([]*job, len(packed))
	for i, b := range packed {
		jobs[i] = b.job
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(wish(a), wish(b)) })
	if inOrder := p.pack(jobs, a); len(inOrder) == len(packed) {
		packed = inOrder
	}
	limit := hours.Never
	for i, b := range slices.Backward(packed) {
		packed[i].at = max(b.at, a.hours.Previous(min(wish(b.job), limit)))
		limit = packed[i].at - p.interval
	}
	return packed
}

// withOverdue books overdue jobs as soon as it can. To make room it may bring other jobs forward, but it delays none.
func (p planner) withOverdue(schedule []booking, overdue []*job) []booking {
	if len(overdue) == 0 {
		return schedule
	}
	calendar := p.full.hours
	if calendar.Next(p.first) == hours.Never {
		calendar = p.tight.hours
	}
	var merged []booking
	var earliest []int64
	free := p.first
	for _, b := range append(schedule, booking{at: hours.Never}) {
		for ; len(overdue) > 0; overdue = overdue[1:] {
			at := calendar.Next(max(free, overdue[0].earliest))
			if at+p.interval > b.at {
				break
			}
			merged, earliest, free = append(merged, booking{overdue[0], at}), append(earliest, at), at+p.interval
		}
		if b.job != nil {
			at := min(b.at, calendar.Next(max(free, b.earliest)))
			merged, earliest, free = append(merged, b), append(earliest, at), at+p.interval
		}
	}
	for i := len(merged) - 2; i >= 0; i-- {
		if limit := merged[i+1].at - p.interval; merged[i].at > limit {
			merged[i].at = max(earliest[i], calendar.Previous(limit))
		}
	}
	return merged
}

// without returns the jobs that a schedule does not book. The jobs are oldest first.
func without(jobs []*job, schedule []booking) []*job {
	if len(jobs) == len(schedule) {
		return nil
	}
	booked := make([]bool, jobs[len(jobs)-1].rank+1)
	for _, b := range schedule {
		booked[b.rank] = true
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return booked[j.rank] })
}
