//go:build integration

// Package integration_test tells what Understudy does, on a real control plane. Run it with make test-integration.
package integration_test

import (
	"testing"
	"time"

	. "understudy.sh/understudy/test/story"
)

var cluster = Suite()

func TestIntegration(t *testing.T) { Run(t, "Integration", time.Minute) }
