package deploy

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/vault"
)

// Console is the user's end of a run.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// Vault has the passwords that the user gave to spraycan itself.
	Vault *vault.Keyring
}

// journal is a console of which a log is kept.
type journal struct {
	Console
	// log is for spraycan's own lines.
	log     *progress.Log
	colours bool
}

func newJournal(c Console, file io.Writer) *journal {
	out, isFile := c.Out.(*os.File)
	j := &journal{colours: isFile && term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == ""}
	shared := &sync.Mutex{}
	j.Console = Console{c.In, &tee{screen: c.Out, file: file, mutex: shared}, &tee{screen: c.Err, file: file, mutex: shared}, c.Vault}
	j.log = progress.New(j.Err)
	return j
}

// stream runs a command, and shows its output as it comes. Ansible sees a pipe, so it is told to do as on a terminal.
func (j *journal) stream(command *exec.Cmd, out io.Writer) error {
	command.Stdin, command.Stdout, command.Stderr = j.In, out, j.Err
	command.Env = append(command.Environ(), "PYTHONUNBUFFERED=1")
	if j.colours && os.Getenv("ANSIBLE_NOCOLOR") == "" {
		command.Env = append(command.Env, "ANSIBLE_FORCE_COLOR=1")
	}
	return process.Run(command)
}

func (j *journal) step(format string, args ...any) {
	j.log.Printf("==> %s", fmt.Sprintf(format, args...))
}

var (
	colour           = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	unfinishedColour = regexp.MustCompile(`\x1b(\[[0-9;]{0,16})?$`)
)

// tee copies to the screen, and without colours to a file.
type tee struct {
	screen, file io.Writer
	mutex        *sync.Mutex
	// held is the start of a colour code, whose end comes with the next write.
	held string
}

// Write never fails: neither a closed terminal nor a full disk should stop Ansible halfway.
func (t *tee) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	_, _ = t.screen.Write(p)
	text := t.held + string(p)
	t.held = unfinishedColour.FindString(text)
	_, _ = io.WriteString(t.file, colour.ReplaceAllString(text[:len(text)-len(t.held)], ""))
	return len(p), nil
}
