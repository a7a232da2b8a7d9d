package kit

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/process"
)

// WriteForUse puts the kit into dir, and tells out the commands that deploy from it.
func (k *Kit) WriteForUse(dir string, out io.Writer) error {
	files, err := k.Write(dir)
	if err != nil {
		return err
	}
	command := "ansible-playbook"
	for _, inventory := range k.Inventories {
		path, err := filepath.Abs(inventory)
		if err != nil {
			return err
		}
		command += " -i " + process.Quote(path)
	}
	command += " -e " + process.Quote("@"+files.Vars) + " --become"
	_, err = fmt.Fprintf(out, "# Deploy bundle %s:\ncd %s\n%s %s\n%[3]s cluster.yml\n", k.bundle.ID(), process.Quote(files.Tree), command, process.Quote(files.Nodes))
	return err
}
