package status

import (
	"strconv"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/survey"
)

// ledger keeps the latest survey of each namespace, and their sum in the workloads metric.
// All of it follows from the cache, so a new leader starts with none.
type ledger struct {
	mu      sync.RWMutex
	entries map[string]entry
}

type entry struct {
	survey.Result
	readsNodes bool
	cost       time.Duration
	// newborn is true from a namespace's creation to its first survey.
	newborn bool
}

// welcome notes a namespace that has just been created, and so has nothing to count.
func (l *ledger) welcome(namespace string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, surveyed := l.entries[namespace]; !surveyed {
		l.entries[namespace] = entry{newborn: true}
	}
}

// put replaces a namespace's entry. One with no tallies is forgotten.
func (l *ledger) put(namespace string, latest entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes := map[survey.Standing]int{{Protected: true, Reason: decide.ReasonHold}: 0} // An idle leader reports 0, not nothing.
	for standing, count := range latest.Standings {
		changes[standing] += count
	}
	for standing, count := range l.entries[namespace].Standings {
		changes[standing] -= count
	}
	for standing, change := range changes {
		metrics.Workloads.WithLabelValues(strconv.FormatBool(standing.Protected), standing.Reason).Add(float64(change))
	}
	if len(latest.Tallies) == 0 {
		delete(l.entries, namespace)
	} else {
		l.entries[namespace] = latest
	}
}

func (l *ledger) get(namespace string) entry {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.entries[namespace]
}

// tally returns nil until the namespace has been surveyed for this generation of the object.
func (l *ledger) tally(namespace string, source client.Object) *decide.Tally {
	tally := l.get(namespace).Tallies[source.GetUID()]
	if tally == nil || tally.Source.GetGeneration() != source.GetGeneration() {
		return nil
	}
	return tally
}

// sum returns nil until every namespace has been, since a partial count would be written, and then written again.
// It does not wait for new ones: in a cluster that makes them all the time, it would wait for good.
func (l *ledger) sum(namespaces []client.Object, source client.Object) *decide.Tally {
	sum := &decide.Tally{Source: source}
	for _, namespace := range namespaces {
		if tally := l.tally(namespace.GetName(), source); tally != nil {
			sum.Add(tally)
		} else if !l.get(namespace.GetName()).newborn {
			return nil
		}
	}
	return sum
}

func (l *ledger) readingNodes() (namespaces []string) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for namespace, entry := range l.entries {
		if entry.readsNodes {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
