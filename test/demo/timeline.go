package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/watcher"
)

// moment is a line of the timeline.
type moment struct {
	at        time.Time
	who, what string
	style     style
}

func timeline(record watcher.Record, output []drainer.Line) []moment {
	moments := kubectlMoments(output)
	for _, pod := range record.Originals {
		moments = append(moments,
			moment{pod.Terminating, "original", "terminating", plain},
			moment{pod.Gone, "original", "gone", plain})
	}
	for _, pod := range record.Created {
		who := "new pod"
		if pod.StandIn {
			who = "stand-in"
		}
		moments = append(moments,
			moment{pod.Scheduled, who, "starting on " + pod.Node, plain},
			moment{pod.Ready, who, "Ready", plain},
			moment{pod.Adopted, who, "adopted by the ReplicaSet", plain})
	}
	for _, sample := range record.Endpoints[1:] {
		switch sample.Ready {
		case 0:
			moments = append(moments, moment{sample.At, "Service", "NO ready endpoint: requests fail", red})
		case 1:
			moments = append(moments, moment{sample.At, "Service", "1 ready endpoint", green})
		default:
			moments = append(moments, moment{sample.At, "Service", fmt.Sprint(sample.Ready, " ready endpoints"), green})
		}
	}
	moments = slices.DeleteFunc(moments, func(m moment) bool { return m.at.IsZero() })
	slices.SortStableFunc(moments, func(a, b moment) int { return a.at.Compare(b.at) })
	return moments
}

// kubectlMoments keeps kubectl's own words, but gives only the first refusal in full.
func kubectlMoments(output []drainer.Line) (moments []moment) {
	explained := false
	for _, line := range output {
		_, refusal, refused := strings.Cut(line.Text, "denied the request: ")
		switch {
		case refused && explained:
			moments = append(moments, moment{line.At, "kubectl", "told to wait again", yellow})
		case refused:
			moments = append(moments, moment{line.At, "kubectl", "told to wait: " + refusal, yellow})
			explained = true
		default:
			moments = append(moments, moment{line.At, "kubectl", line.Text, faint})
		}
	}
	return moments
}
