package deploy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/ui"
)

// Console is the user's end of a run.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// Vault has the passwords that the user gave to spraycan itself.
	Vault *vault.Keyring
}

// journal is a console whose output also goes to the run's log file.
type journal struct {
	Console
	// log is for spraycan's own lines.
	log     *ui.Log
	colours bool
	tees    []*tee
}

func newJournal(c Console, file io.Writer) *journal {
	j := &journal{Console: c, colours: wantsColours(c.Out)}
	shared := &sync.Mutex{}
	for _, screen := range []io.Writer{c.Out, c.Err} {
		j.tees = append(j.tees, &tee{screen: screen, file: file, mutex: shared, vault: c.Vault})
	}
	j.Out = j.tees[0]
	j.Err = j.tees[1]
	j.log = ui.NewLog(j.Err)
	return j
}

func wantsColours(screen io.Writer) bool {
	file, isFile := screen.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == ""
}

// runAnsible runs ansible-playbook with the vault's passwords, and shows its output as it comes.
// Ansible sees a pipe, so it is told to do as on a terminal.
func (j *journal) runAnsible(ctx context.Context, command *exec.Cmd, out io.Writer) error {
	done, err := j.Vault.Give(command)
	if err != nil {
		return err
	}
	defer done()
	command.Stdin = j.In
	command.Stdout = out
	command.Stderr = j.Err
	command.Env = append(command.Environ(), "PYTHONUNBUFFERED=1")
	if j.colours && os.Getenv("ANSIBLE_NOCOLOR") == "" {
		command.Env = append(command.Env, "ANSIBLE_FORCE_COLOR=1")
	}
	for _, t := range j.tees {
		defer t.flush()
	}
	return asPlaybookError(ctx, process.Run(command))
}

func (j *journal) step(format string, args ...any) {
	j.log.Printf("==> %s", fmt.Sprintf(format, args...))
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// maxHeld is the longest line that is written to the log as a whole.
const maxHeld = 4 << 20

// tee copies to the screen, and to a file without colours, decrypted values and the secrets in URLs.
type tee struct {
	screen, file io.Writer
	mutex        *sync.Mutex
	vault        *vault.Keyring
	// held is the unfinished line, as a colour code or a value may end in the next write.
	held []byte
}

// Write never fails: neither a closed terminal nor a full disk should stop Ansible halfway.
func (t *tee) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	_, _ = t.screen.Write(p)
	t.held = append(t.held, p...)
	if len(t.held) > maxHeld {
		t.release(len(t.held))
	} else if bytes.Contains(p, []byte("\n")) {
		t.release(bytes.LastIndexByte(t.held, '\n') + 1)
	}
	return len(p), nil
}

func (t *tee) flush() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.release(len(t.held))
}

// release writes the first n bytes that are held.
func (t *tee) release(n int) {
	plain := colour.ReplaceAllString(string(t.held[:n]), "")
	_, _ = io.WriteString(t.file, secret.Redact(t.vault.Mask(plain)))
	t.held = t.held[n:]
}
