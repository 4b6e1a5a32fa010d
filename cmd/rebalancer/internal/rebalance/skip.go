package rebalance

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// skipError says why a pod is left in place, when that is no fault.
type skipError string

func (e skipError) Error() string { return string(e) }

// withoutSkips gives a strategy a logger that drops skips. It would otherwise report each unprotected pod as an error, on every pass.
func withoutSkips(ctx context.Context) context.Context {
	logger := klog.FromContext(ctx).WithCallDepth(1)
	return klog.NewContext(ctx, logger.WithSink(skipless{logger.GetSink()}))
}

type skipless struct {
	logr.LogSink
}

func (s skipless) Error(err error, message string, keysAndValues ...any) {
	if _, skipped := errors.AsType[skipError](err); !skipped {
		s.LogSink.Error(err, message, keysAndValues...)
	}
}

// Info is spelled out so that it is as many frames deep as Error, which keeps the caller's file and line right.
func (s skipless) Info(level int, message string, keysAndValues ...any) {
	s.LogSink.Info(level, message, keysAndValues...)
}

func (s skipless) WithValues(keysAndValues ...any) logr.LogSink {
	return skipless{s.LogSink.WithValues(keysAndValues...)}
}

func (s skipless) WithName(name string) logr.LogSink { return skipless{s.LogSink.WithName(name)} }
