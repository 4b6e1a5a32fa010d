package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, resources: [{group: coordination.k8s.io}, {group: authentication.k8s.io}, {group: authorization.k8s.io}]}
  - {level: Metadata, verbs: [create, update, patch, delete]}
`

// auditLog counts a tool's writes as the API server saw them, refused ones and dry runs included, and Leases aside.
type auditLog struct{ dir string }

func newAuditLog() (log *auditLog, apiServerFlags []string, err error) {
	dir, err := os.MkdirTemp("", "understudy-bench-")
	if err != nil {
		return nil, nil, err
	}
	log, policy := &auditLog{dir}, filepath.Join(dir, "policy.yaml")
	apiServerFlags = []string{"--audit-policy-file=" + policy, "--audit-log-path=" + log.path(), "--audit-log-maxsize=10000"}
	return log, apiServerFlags, os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

func (l *auditLog) path() string { return filepath.Join(l.dir, "log") }

func (l *auditLog) remove() { _ = os.RemoveAll(l.dir) }

// tally is a number of writes for each verb and resource.
type tally map[string]int

func (t tally) total() (sum float64) {
	for _, n := range t {
		sum += float64(n)
	}
	return sum
}

// print is silent for a cluster that has no audit log.
func (t tally) print(moves int) {
	if t == nil {
		return
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprint(figure(float64(t[key])/float64(moves)), " ", key))
	}
	fmt.Printf("\nUnderstudy's writes per move: %s.\n", strings.Join(parts, ", "))
}

// notTools are the user agents of the cluster's own parts, and of drainers.
var notTools = []string{"kube-", "kubectl", "kwok", cluster.UserAgent}

// since counts the writes in a namespace, or in all of them, but for the probe's dry runs.
func (l *auditLog) since(start time.Time, namespace string) (tally, error) {
	file, err := os.Open(l.path())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	writes := tally{}
	for decoder := json.NewDecoder(file); ; {
		var event auditv1.Event
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return writes, nil
		} else if err != nil {
			return nil, err
		}
		object := event.ObjectRef
		if object != nil && event.RequestReceivedTimestamp.After(start) && (namespace == "" || object.Namespace == namespace) &&
			object.Name != v1alpha1.ProbePodName &&
			!slices.ContainsFunc(notTools, func(prefix string) bool { return strings.HasPrefix(event.UserAgent, prefix) }) {
			writes[event.Verb+" "+path.Join(object.Resource, object.Subresource)]++
		}
	}
}
