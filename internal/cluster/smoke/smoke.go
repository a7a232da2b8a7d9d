// Package smoke asks a cluster whether it works. It uses no image but those that the cluster runs.
package smoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// Cluster runs kubectl against one cluster.
type Cluster interface {
	Kubectl(ctx context.Context, args ...string) (*exec.Cmd, error)
	RunKubectl(ctx context.Context, input []byte, args ...string) ([]byte, error)
}

// Result is the outcome of one check.
type Result struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Results are in the order of the checks.
type Results []Result

type test struct {
	cluster Cluster
	// pod is the name of the test's own pod, once it is made.
	pod     string
	running bool
}

// permanent marks a failure that waiting does not cure.
type permanent struct{ error }

// Run gives each check up to timeout to pass.
func Run(ctx context.Context, cluster Cluster, timeout time.Duration, log *ui.Log) (Results, error) {
	if _, err := cluster.Kubectl(ctx); err != nil {
		return nil, err
	}
	t := &test{cluster: cluster}
	defer t.removePod(ctx, log)
	var results Results
	for _, check := range []struct {
		name string
		try  func(context.Context) (string, error)
	}{
		{"API server", t.apiServer},
		{"nodes", t.nodes},
		{"system pods", t.systemPods},
		{"image pull", t.pull},
		{"DNS", t.dns},
	} {
		if len(results) > 0 && !results[0].OK {
			results = append(results, Result{check.name, false, "not tried, as the API server does not answer"})
			continue
		}
		log.Printf("checking: %s", check.name)
		detail, err := retry(ctx, timeout, check.try)
		if err != nil {
			detail = err.Error()
		}
		results = append(results, Result{check.name, err == nil, detail})
	}
	return results, ctx.Err()
}

func retry(ctx context.Context, timeout time.Duration, try func(context.Context) (string, error)) (string, error) {
	const pause = 2 * time.Second
	const longestTry = 2 * time.Minute
	deadline := time.Now().Add(timeout)
	for {
		attempt, cancel := context.WithTimeout(ctx, longestTry)
		detail, err := try(attempt)
		cancel()
		if _, final := errors.AsType[permanent](err); err == nil || final || time.Until(deadline) < pause {
			return detail, err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pause):
		}
	}
}

func get[T any](ctx context.Context, cluster Cluster, args ...string) (object T, err error) {
	args = slices.Concat([]string{"get"}, args, []string{"--output=json", "--request-timeout=30s"})
	out, err := cluster.RunKubectl(ctx, nil, args...)
	if err != nil {
		return object, err
	}
	return object, json.Unmarshal(out, &object)
}

// Err names the checks that failed.
func (rs Results) Err() error {
	var failures []error
	for _, r := range rs {
		if !r.OK {
			failures = append(failures, fmt.Errorf("the check of %s failed", r.Check))
		}
	}
	return errors.Join(failures...)
}

// Print writes the results as a table.
func (rs Results) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHECK\tRESULT\tDETAIL")
	for _, r := range rs {
		result := "FAILED"
		if r.OK {
			result = "ok"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Check, result, text.Printable(r.Detail))
	}
	return table.Flush()
}
