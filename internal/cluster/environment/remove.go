package environment

import (
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// Remove deletes the environment's directory, and never what its links point to. Unless forced, it
// refuses to delete what cannot be made again. Root may remove any environment.
func (e *Environment) Remove(force bool) error {
	lock := e.Lock
	if e.Operators().Outranked() {
		lock = e.acquire
	}
	if err := lock(); err != nil {
		return err
	}
	defer e.Unlock()
	return e.RemoveLocked(force)
}

// RemoveLocked is [Environment.Remove] for a caller that holds the lock.
func (e *Environment) RemoveLocked(force bool) error {
	if !force {
		files, err := e.UsersFiles()
		if err != nil {
			return err
		}
		if len(files) > 0 {
			return RefuseToDelete("environment "+e.Name, files)
		}
	}
	err := os.RemoveAll(e.Path())
	// Only its owner can remove the directory itself, and an empty one is no environment.
	if left, readErr := os.ReadDir(e.Path()); readErr == nil && len(left) == 0 {
		return nil
	}
	return err
}

// RefuseToDelete is the error for a place that holds files of the user's.
func RefuseToDelete(place string, files []string) error {
	return fault.Usage.Errorf("%s holds credentials, state or files of yours that cannot be made again:\n%s\n"+
		"copy what you need, then pass --destroy-credentials", place, strings.Join(printable(files), "\n"))
}

func printable(names []string) (shown []string) {
	for _, name := range names {
		shown = append(shown, text.Printable(name))
	}
	return shown
}
