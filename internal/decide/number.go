package decide

import "understudy.sh/understudy/api/v1alpha1"

// number is a setting that v0.3 had with no minimum. The OLM bundle's schema cannot gain one, so any value may be stored.
type number struct {
	name              string
	given             *int32
	minimum, standard int32
}

func surgeReplicas(s *v1alpha1.Settings) number {
	return number{"surgeReplicas", s.SurgeReplicas, 0, v1alpha1.DefaultSurgeReplicas}
}

func readinessDeadline(s *v1alpha1.Settings) number {
	return number{"readinessDeadlineSeconds", s.ReadinessDeadlineSeconds, 1, v1alpha1.DefaultReadinessDeadlineSeconds}
}

func minSurgeTime(s *v1alpha1.Settings) number {
	return number{"minSurgeTimeSeconds", s.MinSurgeTimeSeconds, 0, v1alpha1.DefaultMinSurgeTimeSeconds}
}

func (n number) tooLow() bool { return n.given != nil && *n.given < n.minimum }

func (n number) value() int32 {
	if n.given == nil || n.tooLow() {
		return n.standard
	}
	return *n.given
}
