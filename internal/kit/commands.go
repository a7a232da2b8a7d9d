package kit

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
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
		command += " -i " + shellWord(path)
	}
	command += " -e " + shellWord("@"+files.Vars) + " --become"
	_, err = fmt.Fprintf(out, "# Deploy bundle %s:\ncd %s\n%s %s\n%[3]s cluster.yml\n", k.bundle.ID(), shellWord(files.Tree), command, shellWord(files.Nodes))
	return err
}

var plainWord = regexp.MustCompile(`^[\w@./:+-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
