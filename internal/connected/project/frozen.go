package project

// Frozen returns the project as `build --locked` sees it: nothing is pinned that the lock lacks.
// There must be a lock.
func (p *Project) Frozen() (*Project, error) {
	frozen := *p
	frozen.Locked = true
	return &frozen, frozen.openMirror(false)
}
