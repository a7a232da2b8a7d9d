package check

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
)

// JSON is the output of `check --json`.
type JSON struct {
	*coverage.Report
	// Spec is the YAML that would add what is missing.
	Spec string `json:"spec,omitempty"`
}

// AsJSON returns a report in the form for scripts.
func AsJSON(report *coverage.Report) JSON { return JSON{Report: report, Spec: report.SpecLines()} }

// AsText returns a report in the form for people.
func AsText(report *coverage.Report) string {
	const incomplete = "%s lacks nothing that could be checked; "
	switch {
	case report.Err() != nil:
		return report.Details()
	case len(report.Tolerated) > 0:
		return fmt.Sprintf(incomplete+"the warnings say what could not\n", report.ID)
	case len(report.Waived) > 0:
		var ids []string
		for _, waived := range report.Waived {
			ids = append(ids, waived.ID)
		}
		return fmt.Sprintf(incomplete+"its spec waives %s\n", report.ID, strings.Join(ids, ", "))
	}
	return fmt.Sprintf("%s holds all that this inventory needs\n", report.ID)
}

// Failure returns a short error if the check failed, to follow the printed report.
func Failure(report *coverage.Report) error {
	if report.Err() == nil {
		return nil
	}
	return fault.Missing.Errorf("%s", report.Summary())
}
