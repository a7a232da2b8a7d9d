package project

import (
	"errors"

	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// readSurveys reads the spec's surveys, and notes in each of its nodes which packages they found there.
func (p *Project) readSurveys() error {
	p.Surveys = nil
	var problems []error
	for _, path := range p.Spec.Survey {
		survey, err := manifests.LoadSurvey(p.Spec.Path(path))
		p.Surveys = append(p.Surveys, survey)
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	for i := range p.Spec.Nodes {
		var names []string
		for _, installation := range manifests.Installations(p.Surveys, p.Spec.Nodes, i) {
			for _, installed := range installation.Packages {
				names = append(names, installed.Name)
			}
		}
		p.Spec.Nodes[i].Surveyed = sorted.Set(names)
	}
	return nil
}
