package rehearsal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/text"
)

// Verdict is the result of a rehearsal.
type Verdict struct {
	Bundle string `json:"bundle"`
	Passed bool   `json:"passed"`
	Until  string `json:"until,omitempty"`
	Hosts  []Host `json:"hosts"`
	// Findings are what was asked for, and is neither in the bundle nor known to be inside the air gap.
	Findings []Finding `json:"findings"`
	// Spec is the YAML that cures them.
	Spec     string    `json:"spec,omitempty"`
	Failures []Failure `json:"failures"`
	// Pulled are the images of pods and workloads that a node has pulled.
	Pulled   []string             `json:"pulled"`
	Settings []containers.Setting `json:"settings"`
	// NotShown is what else the rehearsal says nothing about.
	NotShown []string `json:"notShown"`
	Phases   []Phase  `json:"phases"`
}

// Host is a host of the inventory that was booted.
type Host struct {
	Name  string   `json:"name"`
	OS    string   `json:"os,omitempty"`
	Roles []string `json:"roles"`
	// OfKind counts the inventory's hosts that are like it, itself among them.
	OfKind int `json:"ofKind"`
}

// Finding is one thing that a deployment asked for in vain.
type Finding struct {
	// Kind is that of a miss, such as image or file, or else package, name or address.
	Kind string `json:"kind"`
	Ref  string `json:"ref"`
	Asker
}

// The kinds of finding that are no miss of the site.
const (
	kindPackage = "package"
	kindName    = "name"
	kindAddress = "address"
)

// Asker says who first asked for something.
type Asker struct {
	Host string `json:"host,omitempty"`
	// Pod may also be a workload that has no pod. Where it is empty, Task is what ran at that time.
	Pod  string `json:"pod,omitempty"`
	Task string `json:"task,omitempty"`
}

func (a Asker) String() string {
	switch {
	case a.Pod != "":
		return a.Pod
	case a.Host == "":
		return fmt.Sprintf("%q", a.Task)
	}
	return fmt.Sprintf("%s, during %q", a.Host, a.Task)
}

// Failure is a phase that did not end well.
type Failure struct {
	Phase string `json:"phase"`
	Task  string `json:"task,omitempty"`
	// Output is the end of what it printed, without secrets.
	Output string `json:"output"`
	// status is the exit status of the site's spraycan.
	status int
}

// podsPhase waits for pods, and pulls their images.
const podsPhase = "pods"

// Phase is a part of the rehearsal, with the time that it took.
type Phase struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// err returns nil for a rehearsal that has passed.
func (v *Verdict) err() error {
	if len(v.Findings) > 0 {
		return fault.Missing.Errorf("the deployment needs more than %s has; change the spec as shown, and build again",
			v.Bundle)
	}
	if len(v.Failures) == 0 {
		return nil
	}
	first := v.Failures[0]
	switch kind := fault.Kind(first.status); kind {
	case fault.Usage, fault.Mismatch, fault.Missing:
		return kind.Errorf("the site has refused the phase %q, as shown", first.Phase)
	}
	return fault.Playbook.Errorf("the phase %q failed, though nothing was missed; pass --keep to look inside",
		first.Phase)
}

// Print writes the verdict for people. What matters most comes last.
func (v *Verdict) Print(out io.Writer) error {
	var b strings.Builder
	v.printHosts(&b)
	v.printSettings(&b)
	for _, failure := range v.Failures {
		fmt.Fprintf(&b, "\nThe phase %q failed:\n", failure.Phase)
		for line := range strings.Lines(failure.Output) {
			fmt.Fprintf(&b, "  %s\n", text.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	v.printFindings(&b)
	switch {
	case !v.Passed:
	case v.Until != "":
		fmt.Fprintf(&b, "\n%s passed as far as the downloads, with no miss and no attempt to leave\n", v.Bundle)
	default:
		fmt.Fprintf(&b, "\n%s passed, with no miss and no attempt to leave\n", v.Bundle)
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func (v *Verdict) printHosts(b *strings.Builder) {
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tOS\tROLES\tHOSTS OF ITS KIND")
	for _, h := range v.Hosts {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", text.Printable(h.Name), h.OS, strings.Join(h.Roles, ","), h.OfKind)
	}
	_ = table.Flush() // A builder takes everything.
}

func (v *Verdict) printSettings(b *strings.Builder) {
	var notShown []string
	b.WriteString("\nChanged for the rehearsal:\n")
	for _, s := range v.Settings {
		fmt.Fprintf(b, "  - because %s:\n", s.Why)
		for names := range slices.Chunk(s.Variables, 3) {
			fmt.Fprintf(b, "      %s\n", strings.Join(names, " "))
		}
		if s.NotShown != "" {
			notShown = append(notShown, s.NotShown)
		}
	}
	b.WriteString("\nNot shown:\n")
	for _, what := range append(notShown, v.NotShown...) {
		fmt.Fprintf(b, "  - %s\n", text.Printable(what))
	}
}

func (v *Verdict) printFindings(b *strings.Builder) {
	if len(v.Findings) == 0 {
		return
	}
	b.WriteString("\n")
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MISSING\tWHAT\tASKED FOR BY")
	for _, f := range v.Findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.Kind, text.Printable(f.Ref), text.Printable(f.String()))
	}
	_ = table.Flush() // A builder takes everything.
	fmt.Fprintf(b, "\nAdd to the spec:\n%s", v.Spec)
}

func (v *Verdict) noteNotShown(format string, args ...any) {
	v.NotShown = append(v.NotShown, fmt.Sprintf(format, args...))
}
