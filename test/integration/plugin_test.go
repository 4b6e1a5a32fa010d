//go:build integration

package integration_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/clock"

	"understudy.sh/understudy/internal/plugin"
)

// pluginRun is one run of kubectl understudy.
type pluginRun struct {
	stdout, stderr *gbytes.Buffer
	exit           chan int
}

// pluginResult is a run that has ended.
type pluginResult struct {
	Code     int
	Out, Err string
}

func startPlugin(ctx context.Context, program string, args ...string) pluginRun {
	run := pluginRun{gbytes.NewBuffer(), gbytes.NewBuffer(), make(chan int, 1)}
	argv := slices.Concat([]string{program, "--kubeconfig", cluster.Kubeconfig}, args)
	go func() {
		run.exit <- plugin.Run(ctx, argv, genericiooptions.IOStreams{Out: run.stdout, ErrOut: run.stderr}, clock.RealClock{})
	}()
	return run
}

func (r pluginRun) wait() (result pluginResult) {
	GinkgoHelper()
	Eventually(r.exit).Should(Receive(&result.Code))
	result.Out, result.Err = string(r.stdout.Contents()), string(r.stderr.Contents())
	GinkgoWriter.Println(result.Out + result.Err)
	return result
}

func runPlugin(ctx context.Context, args ...string) pluginResult {
	GinkgoHelper()
	return startPlugin(ctx, "kubectl-understudy", args...).wait()
}

// exitWith matches a pluginResult by its code, and by patterns that its output must have.
func exitWith(code int, patterns ...string) OmegaMatcher {
	all := []OmegaMatcher{HaveField("Code", code)}
	for _, pattern := range patterns {
		all = append(all, WithTransform(func(r pluginResult) string { return r.Out + r.Err }, MatchRegexp(pattern)))
	}
	return And(all...)
}

// paste runs the first command in some advice that matches a pattern, as a user would.
func paste(ctx context.Context, advice, pattern string) {
	GinkgoHelper()
	command := regexp.MustCompile(pattern).FindString(advice)
	Expect(command).NotTo(BeEmpty(), advice)
	shell := exec.CommandContext(ctx, "sh", "-ec", command)
	shell.Env = []string{"HOME=" + GinkgoT().TempDir(), "PATH=" + filepath.Dir(cluster.Kubectl(ctx).Path) + ":" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s\n%s", command, output)
}
