package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/plugin/snapshot"
	"understudy.sh/understudy/internal/probe"
)

type moveOptions struct {
	reason  string
	wait    bool
	timeout time.Duration
	format  *format
}

func (s *session) moveCommand() *cobra.Command {
	var options moveOptions
	command := &cobra.Command{
		Use:   "move POD",
		Short: "Move a pod to another node without downtime",
		Long: "Creates a Handover for the pod, and shows its progress. The pod leaves once its stand-in is\n" +
			"available; if the move fails, the pod stays. It need not be protected.\n\n" +
			"Exits with 1 if the pod was not handed over, and with 2 on an error.",
		Example:           "  kubectl understudy move web-6d4b75cb6d-x7k2p -n shop --reason 'noisy neighbour'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: s.completeOne(podKind),
		RunE: func(command *cobra.Command, args []string) error {
			name, err := nameOf(args[0], podNames...)
			if err != nil {
				return err
			}
			return s.move(command.Context(), name, options)
		},
	}
	command.Flags().StringVar(&options.reason, "reason", "", "Why, for the Handover and the pod's events")
	command.Flags().BoolVar(&options.wait, "wait", true, "Follow the move until it ends")
	command.Flags().DurationVar(&options.timeout, "timeout", 0, "Stop following after this long; the move goes on. 0 is no limit")
	options.format = addFormat(command)
	return command
}

func (s *session) move(ctx context.Context, name string, options moveOptions) error {
	c, namespace, err := s.connect()
	if err != nil {
		return err
	}
	progress := *s
	if options.format.forPrograms() {
		progress.Out = s.ErrOut
	}
	handover, err := progress.request(ctx, c, client.ObjectKey{Namespace: namespace, Name: name}, options.reason)
	if err != nil {
		return err
	}
	if options.wait {
		if handover, err = progress.follow(ctx, c, handover, options.timeout); err != nil {
			return err
		}
	}
	if options.format.forPrograms() {
		handover = handover.DeepCopy()
		handover.ManagedFields = nil
		handover.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kube.KindHandover))
		if err := options.format.encode(s.Out, handover); err != nil {
			return err
		}
	}
	if options.wait && handover.Status.Phase != v1alpha1.HandoverCompleted {
		return errBadNews
	}
	return nil
}

// request returns the Handover that moves a pod: the one under way, or a new one.
func (s *session) request(ctx context.Context, c client.Client, key client.ObjectKey, reason string) (*v1alpha1.Handover, error) {
	if installed, err := snapshot.Installed(c); !installed {
		return nil, cmp.Or(err, errNotInstalled)
	}
	pod := &corev1.Pod{}
	if err := c.Get(ctx, key, pod); err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", key.Namespace, err)
	}
	var handovers v1alpha1.HandoverList
	if err := c.List(ctx, &handovers, client.InNamespace(key.Namespace)); err != nil {
		return nil, err
	}
	handovers.Items = slices.DeleteFunc(handovers.Items, func(other v1alpha1.Handover) bool { return other.Spec.PodName != pod.Name })
	// An early start never removes its original, so it is no answer to this request.
	if current := decide.Current(handovers.Items, pod); decide.Underway(current) && current.Spec.Trigger != v1alpha1.TriggerEarlyStart {
		s.say("Pod %s is moving already (Handover %s, trigger %s).", pod.Name, current.Name, current.Spec.Trigger)
		return current, nil
	}
	if reached, err := probe.Send(ctx, c, key.Namespace); err == nil && !reached {
		s.warn("Understudy's webhook does not answer. If the operator is down, the move starts when it is back.")
	}
	handover := &v1alpha1.Handover{
		Namespace: pod.Namespace, GenerateName: "move-",
		Spec: v1alpha1.HandoverSpec{PodName: pod.Name, PodUID: pod.UID, Request: v1alpha1.Request{Reason: reason}},
	}
	if err := c.Create(ctx, handover); err != nil {
		return nil, err
	}
	s.say("Moving pod %s off node %s (Handover %s).", pod.Name, cmp.Or(pod.Spec.NodeName, "<none>"), handover.Name)
	return handover, nil
}

// follow prints each thing that a Handover waits for, and returns it once it has ended.
func (s *session) follow(ctx context.Context, c client.WithWatch, handover *v1alpha1.Handover, timeout time.Duration) (*v1alpha1.Handover, error) {
	watching, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	started, shown := s.clock.Now(), ""
	errDeleted := errors.New("deleted")
	exists := func(found toolscache.Store) (bool, error) {
		if len(found.ListKeys()) == 0 {
			return true, errDeleted
		}
		return false, nil
	}
	_, err := watchtools.UntilWithSync(watching, watchOne(c, handover), &v1alpha1.Handover{}, exists, func(event watch.Event) (bool, error) {
		current, ok := event.Object.(*v1alpha1.Handover)
		if !ok || event.Type == watch.Deleted {
			return true, errDeleted
		}
		handover = current
		if line := fmt.Sprintf("%-9s  %s", current.Status.Phase, current.Status.Message); line != shown && current.Status.Phase != "" {
			shown = line
			s.say("%6.1fs  %s", s.clock.Since(started).Seconds(), line)
		}
		return !decide.Underway(current), nil
	})
	if errors.Is(err, errDeleted) {
		s.say("Handover %s was deleted, which calls the move off.", handover.Name)
		return nil, errBadNews
	}
	if err != nil && watching.Err() != nil {
		return nil, fmt.Errorf("stopped following; the move goes on. To call it off: %s", s.kubectl("delete", "handover", handover.Name, "-n", handover.Namespace))
	}
	return handover, err
}

func watchOne(c client.WithWatch, handover *v1alpha1.Handover) toolscache.ListerWatcher {
	only := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: handover.Namespace, FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, handover.Name), Raw: &raw}
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &v1alpha1.HandoverList{}
			options.ResourceVersion = "" // A cached list could be from before the Handover.
			return list, c.List(ctx, list, only(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, &v1alpha1.HandoverList{}, only(options))
		},
	}
}
